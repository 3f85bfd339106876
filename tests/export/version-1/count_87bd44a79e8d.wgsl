// count
@group(0) @binding(0) var<storage, read> x_ptr_data: array<i32>;
@group(0) @binding(1) var<storage, read_write> counts_ptr_data: array<atomic<i32>>;

@compute @workgroup_size(128)
fn main(
  @builtin(local_invocation_index) thread: u32,
) {
  let t_0 = i32(thread);
  let t_1 = t_0 & 3i;
  let loaded_0 = x_ptr_data[t_1];
  if (((t_0 & 124i) == 0i) & (t_1 < 3i)) {
    atomicAdd(&counts_ptr_data[loaded_0], 1i);
  }
}
