"""The ops that are taken apart while a graph is traced, so that it has only those that lower."""

import functools
from typing import Any

import torch
from torch import Tensor

from . import _internals
from ._lowering import LOWERINGS

aten = torch.ops.aten

# Beyond the core set.
_MORE = [
    "_addmm_activation",
    "_batch_norm_no_update",
    "_batch_norm_with_update",
    "_batch_norm_with_update_functional",
    "_native_batch_norm_legit",
    "_native_batch_norm_legit_functional",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "addmv",
    "alpha_dropout",
    "as_strided_copy",
    "batch_norm_backward",
    "cauchy",
    "dist",
    "elu",
    "exponential",
    "geometric",
    "ldexp",
    "leaky_relu",
    "linalg_vector_norm",
    "log_normal",
    "narrow_copy",
    "native_batch_norm",
    "native_group_norm",
    "permute_copy",
    "rrelu_with_noise_backward",
    "tril_indices",
    "triu_indices",
    "unbind_copy",
    "view_copy",
    "_upsample_bilinear2d_aa",
    "upsample_bicubic2d",
    "upsample_bilinear2d",
    "upsample_linear1d",
    "upsample_trilinear3d",
    "upsample_nearest1d",
    "upsample_nearest2d",
    "upsample_nearest3d",
    "_upsample_nearest_exact1d",
    "_upsample_nearest_exact2d",
    "_upsample_nearest_exact3d",
]

_library = torch.library.Library("pykern", "FRAGMENT")  # type: ignore[no-untyped-call]
_library.define(  # type: ignore[no-untyped-call]
    "attention_backward(Tensor dy, Tensor q, Tensor k, Tensor v, Tensor? mask, bool is_causal, "
    "float? scale) -> (Tensor, Tensor, Tensor)"
)


@torch.library.register_fake("pykern::attention_backward", lib=_library)  # type: ignore[untyped-decorator]
def _(dy: Tensor, q: Tensor, k: Tensor, v: Tensor, *_: Any) -> Any:
    return q.new_empty(q.shape), k.new_empty(k.shape), v.new_empty(v.shape)


@torch.library.impl("pykern::attention_backward", "CPU", lib=_library)
def _(dy: Tensor, q: Tensor, k: Tensor, v: Tensor, mask: Any, is_causal: bool, scale: Any) -> Any:
    options = {"attn_mask": mask, "scale": scale}
    saved = aten._scaled_dot_product_flash_attention_for_cpu(q, k, v, 0, is_causal, **options)
    found = aten._scaled_dot_product_flash_attention_for_cpu_backward(
        dy, q, k, v, *saved, 0, is_causal, **options
    )
    return tuple(each.contiguous() for each in found)


def _attention_backward(*args: Any, attn_mask: Any = None, scale: Any = None) -> Any:
    """Without the result and its log-sum-exp, which the forward pass then need not save."""
    dy, q, k, v, _, _, _, is_causal = args
    return torch.ops.pykern.attention_backward(dy, q, k, v, attn_mask, is_causal, scale)


def _batch_norm(
    x: Tensor, weight: Any, bias: Any, mean: Tensor, variance: Tensor, _: float, epsilon: float
) -> Any:
    """As one factor and one term for each channel, which follow from the weights alone."""
    wide = torch.promote_types(x.dtype, torch.float32)
    factor = torch.rsqrt(variance.to(wide) + epsilon)
    factor = factor if weight is None else factor * weight
    term = -mean * factor if bias is None else bias - mean * factor
    channels = (-1,) + (1,) * (x.ndim - 2)
    y = (x * factor.view(channels) + term.view(channels)).to(x.dtype)
    return y, mean.new_empty(0), mean.new_empty(0)


def _dropout(x: Tensor, p: float, is_training: bool | None) -> Any:
    if is_training is False or p == 0:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    is_kept = torch.rand_like(x, dtype=torch.float32) >= p
    return x * is_kept * (0.0 if p == 1 else 1 / (1 - p)), is_kept


def _weight_norm_backward(dw: Tensor, v: Tensor, g: Tensor, norms: Tensor, axis: int) -> Any:
    products = dw.to(norms.dtype) * v
    others = [each for each in range(v.ndim) if each != axis]
    along = products.sum(others, keepdim=True) if others else products
    dv = g / norms * (dw - v * (along / (norms * norms)))
    return dv.to(v.dtype), (along / norms).to(g.dtype)


@functools.cache
def decompositions() -> dict[Any, Any]:
    table = {}
    for op, function in _internals.torch_decompositions(_MORE).items():
        name = _internals.op_name(op) or ""
        if name not in LOWERINGS and name.partition(".")[0] not in LOWERINGS:
            table[op] = function
    return table | {
        aten._native_batch_norm_legit_no_training.default: _batch_norm,
        aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _attention_backward,
        aten._weight_norm_interface_backward.default: _weight_norm_backward,
        aten.native_dropout.default: _dropout,
    }
