// add
struct Args {
  amount_value: i32,
  n_value: i32,
  out_stride_value: i32,
  x_stride_value: i32,
}
@group(1) @binding(0) var<uniform> args: Args;
@group(0) @binding(0) var<storage, read> x_ptr_data: array<i32>;
@group(0) @binding(1) var<storage, read_write> out_ptr_data: array<i32>;

@compute @workgroup_size(128)
fn main(
  @builtin(local_invocation_index) thread: u32,
  @builtin(workgroup_id) group: vec3<u32>,
) {
  let i_0 = i32(thread) + i32(group.x) * 128i;
  let t_0 = i_0 < args.n_value;
  let loaded_0 = x_ptr_data[select(0i, (i_0 * args.x_stride_value), t_0)];
  let t_1 = select(0i, loaded_0, t_0) + args.amount_value;
  if t_0 {
    out_ptr_data[(i_0 * args.out_stride_value)] = t_1;
  }
}
