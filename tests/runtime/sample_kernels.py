import pykern
import pykern.language as tl


@pykern.jit
def scale(x, out, factor, n, BLOCK: tl.constexpr = 64):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) * factor, mask=i < n)


@pykern.jit
def strided_scale(x, out, x_stride, out_stride, factor, n):
    i = tl.arange(0, 64)
    tl.store(out + i * out_stride, tl.load(x + i * x_stride, mask=i < n) * factor, mask=i < n)


@pykern.jit
def put(out, value):
    tl.store(out, value)


def scaled(x, out, factor):
    scale[(pykern.cdiv(len(x), 64),)](x, out, factor, len(x))
    return out
