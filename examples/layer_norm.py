"""3. Layer norm: a backward pass, and torch's autograd.

Kernels take torch tensors too, also those that require a gradient. Each launch then copies its
arguments to the device, and what it wrote back.
"""

import torch

import pykern
import pykern.language as tl

GROUPS = 512


@pykern.jit
def forward_kernel(
    x_ptr, weight_ptr, bias_ptr, y_ptr, mean_ptr, rstd_ptr, width, eps, BLOCK: tl.constexpr
):
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    x = tl.load(x_ptr + row * width + columns, mask=inside, other=0.0).to(tl.float32)
    mean = tl.sum(x, axis=0) / width
    centred = tl.where(inside, x - mean, 0.0)
    rstd = tl.rsqrt(tl.sum(centred * centred, axis=0) / width + eps)
    weight = tl.load(weight_ptr + columns, mask=inside)
    bias = tl.load(bias_ptr + columns, mask=inside)
    tl.store(y_ptr + row * width + columns, centred * rstd * weight + bias, mask=inside)
    tl.store(mean_ptr + row, mean)
    tl.store(rstd_ptr + row, rstd)


@pykern.jit
def backward_kernel(
    dy_ptr,
    x_ptr,
    weight_ptr,
    mean_ptr,
    rstd_ptr,
    dx_ptr,
    sums_ptr,
    rows,
    width,
    BLOCK: tl.constexpr,
):
    group, groups = tl.program_id(0), tl.num_programs(0)
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    weight = tl.load(weight_ptr + columns, mask=inside, other=0.0).to(tl.float32)
    dweight = tl.zeros([BLOCK], tl.float32)
    dbias = tl.zeros([BLOCK], tl.float32)
    for row in range(group, rows, groups):
        at = row * width + columns
        x = tl.load(x_ptr + at, mask=inside, other=0.0).to(tl.float32)
        dy = tl.load(dy_ptr + at, mask=inside, other=0.0).to(tl.float32)
        rstd = tl.load(rstd_ptr + row)
        normed = (x - tl.load(mean_ptr + row)) * rstd
        dnormed = dy * weight
        shared = (tl.sum(dnormed, axis=0) + normed * tl.sum(dnormed * normed, axis=0)) / width
        tl.store(dx_ptr + at, (dnormed - shared) * rstd, mask=inside)
        dweight += dy * normed
        dbias += dy
    # Programs cannot wait for each other, so each leaves its own sums for a second kernel.
    tl.store(sums_ptr + group * width + columns, dweight, mask=inside)
    tl.store(sums_ptr + (groups + group) * width + columns, dbias, mask=inside)


@pykern.jit
def total_kernel(sums_ptr, totals_ptr, groups, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    which = tl.program_id(1)
    columns = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    total = tl.zeros([ROWS, COLUMNS], tl.float32)
    for first in range(0, groups, ROWS):
        rows = first + tl.arange(0, ROWS)[:, None]
        inside = (rows < groups) & (columns < width)
        total += tl.load(sums_ptr + (which * groups + rows) * width + columns, inside, other=0.0)
    tl.store(totals_ptr + which * width + columns, tl.sum(total, axis=0), mask=columns < width)


def whole_row(width):
    block = pykern.next_power_of_2(width)
    return {"BLOCK": block, "num_warps": min(max(block // 512, 1), 16)}


def forward(x, weight, bias, y, mean, rstd, eps=1e-5):
    """Normalise the rows of a contiguous matrix into y. The backward pass needs mean and rstd."""
    rows, width = x.shape
    forward_kernel[(rows,)](x, weight, bias, y, mean, rstd, width, eps, **whole_row(width))


def backward(dy, x, weight, mean, rstd, dx, sums, totals):
    """totals, [2, width], gets the gradients of weight and bias. sums is [2, groups, width]."""
    rows, width = x.shape
    groups = sums.shape[1]
    backward_kernel[(groups,)](dy, x, weight, mean, rstd, dx, sums, rows, width, **whole_row(width))
    total_kernel[(pykern.cdiv(width, 32), 2)](sums, totals, groups, width, ROWS=64, COLUMNS=32)


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, bias):
        x, weight = x.contiguous(), weight.contiguous()
        y = torch.empty_like(x)
        mean, rstd = (x.new_empty(len(x), dtype=torch.float32) for _ in range(2))
        forward(x, weight, bias.contiguous(), y, mean, rstd)
        ctx.save_for_backward(x, weight, mean, rstd)
        return y

    @staticmethod
    def backward(ctx, dy):
        x, weight, mean, rstd = ctx.saved_tensors
        rows, width = x.shape
        dx, totals = torch.empty_like(x), weight.new_empty(2, width)
        sums = mean.new_empty(2, min(rows, GROUPS), width)
        backward(dy.contiguous(), x, weight, mean, rstd, dx, sums, totals)
        return dx, totals[0], totals[1]


def main():
    torch.manual_seed(0)
    x, weight, bias = (torch.randn(shape, requires_grad=True) for shape in ((48, 300), 300, 300))
    dy = torch.randn(48, 300)
    y = LayerNorm.apply(x, weight, bias)
    expected = torch.nn.functional.layer_norm(x, (300,), weight, bias)
    torch.testing.assert_close(y, expected)
    torch.testing.assert_close(
        torch.autograd.grad(y, (x, weight, bias), dy),
        torch.autograd.grad(expected, (x, weight, bias), dy),
    )
    print("layer norm and its gradients match torch")


if __name__ == "__main__":
    main()
