// ==== portable, browser
// unaligned_bytes
struct Args {
  n_value: i32,
}
@group(1) @binding(0) var<uniform> args: Args;
@group(0) @binding(0) var<storage, read> x_data: array<u32>;
@group(0) @binding(1) var<storage, read_write> out_data: array<atomic<u32>>;
var<workgroup> shared1: array<u32, 32>;

@compute @workgroup_size(32)
fn main(
  @builtin(local_invocation_index) thread: u32,
) {
  let t_0 = i32(thread);
  // unaligned_bytes:41  tl.store(out + n + i, tl.load(x + i))
  let loaded_0 = x_data[t_0];
  let t_1 = bitcast<i32>(loaded_0);
  let t_2 = (bitcast<u32>(((t_1 * 0x1000000i) >> 24u)) & 255u) | ((bitcast<u32>(((t_1 * 65536i) >> 24u)) & 255u) * 256u);
  let t_3 = t_2 | ((bitcast<u32>(((t_1 * 256i) >> 24u)) & 255u) * 65536u);
  let t_4 = t_3 | ((bitcast<u32>((t_1 >> 24u)) & 255u) * 0x1000000u);
  let t_5 = (((t_4 & 0xffffff00u) | 1u) | 2u) | 4u;
  shared1[t_0] = t_5;
  workgroupBarrier();
  let loaded_1 = shared1[(t_0 ^ (t_0 ^ ((t_0 + 31i) & 31i)))];
  let t_6 = args.n_value & 3i;
  let t_7 = bitcast<u32>((t_6 * 8i));
  let t_8 = (0i - t_6 * 8i) + 32i;
  let t_9 = (t_8 & (-32i)) == 0i;
  let t_10 = 0i < t_0;
  let t_11 = select(0u, 65280u, (t_10 & (!((loaded_1 & 1u) == 0u)))) | select(0u, 0xff0000u, (t_10 & (!((loaded_1 & 2u) == 0u))));
  let t_12 = t_11 | select(0u, 0xff000000u, (t_10 & (!((loaded_1 & 4u) == 0u))));
  let t_13 = bitcast<u32>(t_8) & 31u;
  let t_14 = (0xffffffffu << t_7) | select(0u, (t_12 >> t_13), t_9);
  let t_15 = t_14 == 0xffffffffu;
  if t_15 {
    let t_16 = (t_0 * 4i + args.n_value) >> 2u;
    let t_17 = (t_4 << t_7) | select(0u, (loaded_1 >> t_13), t_9);
    atomicStore(&out_data[t_16], t_17);
  }
  if (!(t_15 | (t_14 == 0u))) {
    let t_18 = (t_0 * 4i + args.n_value) >> 2u;
    atomicAnd(&out_data[t_18], (~t_14));
    let t_19 = (t_4 << t_7) | select(0u, (loaded_1 >> t_13), t_9);
    atomicOr(&out_data[t_18], (t_14 & t_19));
  }
  // unaligned_bytes:40  i = tl.arange(0, 128)
  let i_0 = t_0 * 4i;
  if (!((t_0 < 31i) & ((i_0 + 4i) < 128i))) {
    let t_20 = 0u << t_7;
    let t_21 = t_20 | select(0u, (0xffffffffu >> t_13), t_9);
    let t_22 = t_21 == 0xffffffffu;
    if t_22 {
      let t_23 = (t_0 * 4i + args.n_value) >> 2u;
      let t_24 = t_23 + 1i;
      let t_25 = t_20 | select(0u, (t_4 >> t_13), t_9);
      atomicStore(&out_data[t_24], t_25);
    }
    if (!(t_22 | (t_21 == 0u))) {
      let t_26 = (t_0 * 4i + args.n_value) >> 2u;
      let t_27 = t_26 + 1i;
      atomicAnd(&out_data[t_27], (~t_21));
      let t_28 = t_20 | select(0u, (t_4 >> t_13), t_9);
      atomicOr(&out_data[t_27], (t_21 & t_28));
    }
  }
}

// ==== nvidia
// unaligned_bytes
struct Args {
  n_value: i32,
}
@group(1) @binding(0) var<uniform> args: Args;
@group(0) @binding(0) var<storage, read> x_data: array<u32>;
@group(0) @binding(1) var<storage, read_write> out_data: array<atomic<u32>>;

@compute @workgroup_size(32)
fn main(
  @builtin(local_invocation_index) thread: u32,
  @builtin(subgroup_invocation_id) subgroup_lane: u32,
) {
  let t_0 = i32(thread);
  // unaligned_bytes:41  tl.store(out + n + i, tl.load(x + i))
  let loaded_0 = x_data[t_0];
  let t_1 = bitcast<i32>(loaded_0);
  let t_2 = (bitcast<u32>(((t_1 * 0x1000000i) >> 24u)) & 255u) | ((bitcast<u32>(((t_1 * 65536i) >> 24u)) & 255u) * 256u);
  let t_3 = t_2 | ((bitcast<u32>(((t_1 * 256i) >> 24u)) & 255u) * 65536u);
  let t_4 = t_3 | ((bitcast<u32>((t_1 >> 24u)) & 255u) * 0x1000000u);
  let t_5 = subgroupShuffle(((((t_4 & 0xffffff00u) | 1u) | 2u) | 4u), subgroup_lane ^ bitcast<u32>((t_0 ^ ((t_0 + 31i) & 31i))));
  let t_6 = args.n_value & 3i;
  let t_7 = bitcast<u32>((t_6 * 8i));
  let t_8 = (0i - t_6 * 8i) + 32i;
  let t_9 = (t_8 & (-32i)) == 0i;
  let t_10 = 0i < t_0;
  let t_11 = select(0u, 65280u, (t_10 & (!((t_5 & 1u) == 0u)))) | select(0u, 0xff0000u, (t_10 & (!((t_5 & 2u) == 0u))));
  let t_12 = t_11 | select(0u, 0xff000000u, (t_10 & (!((t_5 & 4u) == 0u))));
  let t_13 = bitcast<u32>(t_8);
  let t_14 = t_13 & 31u;
  let t_15 = (0xffffffffu << t_7) | select(0u, (t_12 >> t_14), t_9);
  let t_16 = t_15 == 0xffffffffu;
  if t_16 {
    let t_17 = (t_0 * 4i + args.n_value) >> 2u;
    let t_18 = u32(((u64(t_5) | (u64(t_4) << 32u)) >> t_13));
    atomicStore(&out_data[t_17], t_18);
  }
  if (!(t_16 | (t_15 == 0u))) {
    let t_19 = (t_0 * 4i + args.n_value) >> 2u;
    atomicAnd(&out_data[t_19], (~t_15));
    let t_20 = u32(((u64(t_5) | (u64(t_4) << 32u)) >> t_13));
    atomicOr(&out_data[t_19], (t_15 & t_20));
  }
  // unaligned_bytes:40  i = tl.arange(0, 128)
  let i_0 = t_0 * 4i;
  if (!((t_0 < 31i) & ((i_0 + 4i) < 128i))) {
    let t_21 = 0u << t_7;
    let t_22 = t_21 | select(0u, (0xffffffffu >> t_14), t_9);
    let t_23 = t_22 == 0xffffffffu;
    if t_23 {
      let t_24 = (t_0 * 4i + args.n_value) >> 2u;
      let t_25 = t_24 + 1i;
      let t_26 = t_21 | select(0u, (t_4 >> t_14), t_9);
      atomicStore(&out_data[t_25], t_26);
    }
    if (!(t_23 | (t_22 == 0u))) {
      let t_27 = (t_0 * 4i + args.n_value) >> 2u;
      let t_28 = t_27 + 1i;
      atomicAnd(&out_data[t_28], (~t_22));
      let t_29 = t_21 | select(0u, (t_4 >> t_14), t_9);
      atomicOr(&out_data[t_28], (t_22 & t_29));
    }
  }
}
