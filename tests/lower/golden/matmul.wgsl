// ==== portable, nvidia, browser
// matmul
struct Args {
  k_value: i32,
}
@group(1) @binding(0) var<uniform> args: Args;
@group(0) @binding(0) var<storage, read> a_data: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> b_data: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> out_data: array<vec2<f32>>;
var<workgroup> shared4: array<vec4<u32>, 8>;
var<workgroup> shared2: array<vec2<u32>, 24>;

@compute @workgroup_size(32)
fn main(
  @builtin(local_invocation_index) thread: u32,
  @builtin(workgroup_id) group: vec3<u32>,
  @builtin(num_workgroups) groups: vec3<u32>,
) {
  let opaque_zero = min(group.x, groups.x) ^ group.x;
  var round_0: u32;
  var total_0: array<f32, 2>;
  var is_due_0: bool;
  // matmul:62  for first in range(0, k, 4):
  round_0 = 0u;
  total_0[0i] = bitcast<f32>(opaque_zero);
  total_0[1i] = bitcast<f32>(opaque_zero);
  // matmul:64  total = tl.dot(left, tl.load(b + (first + inner[:, None]) ...
  is_due_0 = false;
  let t_0 = i32(thread);
  // matmul:60  rows, columns, inner = tl.arange(0, 8)[:, None], tl.arange...
  let rows_0 = t_0 & 7i;
  let t_2 = t_0 & 1i;
  let inner_0 = (t_0 >> 1u) & 3i;
  let t_22 = (t_0 & 24i) == 0i;
  loop {
    let round_1 = round_0;
    if !(round_1 < (bitcast<u32>(args.k_value) >> 2u)) {
      break;
    }
    round_0 = (round_1 + 1u);
    let t_1 = bitcast<i32>(round_1) * 4i;
    // matmul:63  left = tl.load(a + rows * k + first + inner[None, :])
    let loaded_0 = a_data[(((args.k_value * rows_0) + t_1) >> 2u)];
    let loaded_1 = b_data[((t_2 * 4i + inner_0 * 8i + t_1 * 8i) >> 2u)];
    let t_3 = is_due_0;
    if t_3 {
      let t_4 = total_0[0i];
      let t_5 = total_0[1i];
      let t_6 = t_0 >> 3u;
      let rows_1 = t_6 * 2i + t_2;
      let loaded_2 = shared4[rows_1];
      let loaded_3 = shared2[inner_0];
      let t_7 = inner_0 + 6i;
      let loaded_4 = shared2[t_7];
      let t_8 = inner_0 + 12i;
      let loaded_5 = shared2[t_8];
      let t_9 = inner_0 + 18i;
      let loaded_6 = shared2[t_9];
      let t_10 = bitcast<f32>(loaded_2.w);
      let t_11 = bitcast<f32>(loaded_2.z);
      let t_12 = bitcast<f32>(loaded_2.y);
      let t_13 = bitcast<f32>(loaded_2.x);
      let t_14 = fma(t_12, bitcast<f32>(loaded_4.x), fma(t_13, bitcast<f32>(loaded_3.x), t_4));
      let t_15 = fma(t_10, bitcast<f32>(loaded_6.x), fma(t_11, bitcast<f32>(loaded_5.x), t_14));
      total_0[0i] = t_15;
      let t_16 = fma(t_12, bitcast<f32>(loaded_4.y), fma(t_13, bitcast<f32>(loaded_3.y), t_5));
      let t_17 = fma(t_10, bitcast<f32>(loaded_6.y), fma(t_11, bitcast<f32>(loaded_5.y), t_16));
      total_0[1i] = t_17;
    }
    workgroupBarrier();
    let t_18 = bitcast<u32>(loaded_0.x);
    let t_19 = bitcast<u32>(loaded_0.y);
    let t_20 = bitcast<u32>(loaded_0.z);
    let t_21 = bitcast<u32>(loaded_0.w);
    if t_22 {
      shared4[rows_0] = vec4(t_18, t_19, t_20, t_21);
    }
    let t_23 = bitcast<u32>(loaded_1.x);
    let t_24 = bitcast<u32>(loaded_1.y);
    let t_25 = bitcast<u32>(loaded_1.z);
    let t_26 = bitcast<u32>(loaded_1.w);
    if t_22 {
      shared2[(t_2 + inner_0 * 3i) * 2 + 0] = vec2(t_23, t_24);
      shared2[(t_2 + inner_0 * 3i) * 2 + 1] = vec2(t_25, t_26);
    }
    workgroupBarrier();
    is_due_0 = true;
  }
  let t_27 = is_due_0;
  if t_27 {
    let t_28 = total_0[0i];
    let t_29 = total_0[1i];
    let t_30 = t_0 >> 3u;
    let rows_2 = t_30 * 2i + t_2;
    let loaded_7 = shared4[rows_2];
    let loaded_8 = shared2[inner_0];
    let t_31 = inner_0 + 6i;
    let loaded_9 = shared2[t_31];
    let t_32 = inner_0 + 12i;
    let loaded_10 = shared2[t_32];
    let t_33 = inner_0 + 18i;
    let loaded_11 = shared2[t_33];
    let t_34 = bitcast<f32>(loaded_7.w);
    let t_35 = bitcast<f32>(loaded_7.z);
    let t_36 = bitcast<f32>(loaded_7.y);
    let t_37 = bitcast<f32>(loaded_7.x);
    let t_38 = fma(t_36, bitcast<f32>(loaded_9.x), fma(t_37, bitcast<f32>(loaded_8.x), t_28));
    let t_39 = fma(t_34, bitcast<f32>(loaded_11.x), fma(t_35, bitcast<f32>(loaded_10.x), t_38));
    total_0[0i] = t_39;
    let t_40 = fma(t_36, bitcast<f32>(loaded_9.y), fma(t_37, bitcast<f32>(loaded_8.y), t_29));
    let t_41 = fma(t_34, bitcast<f32>(loaded_11.y), fma(t_35, bitcast<f32>(loaded_10.y), t_40));
    total_0[1i] = t_41;
  }
  let total_1 = total_0[0i];
  let total_2 = total_0[1i];
  let t_42 = t_0 >> 3u;
  // matmul:65  tl.store(out + rows * 8 + columns, total)
  out_data[(t_42 * 8i + t_2 * 4i + inner_0)] = vec2(total_1, total_2);
}
