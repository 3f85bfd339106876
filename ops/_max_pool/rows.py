"""Loading a run of adjacent elements by wide loads, wherever it begins."""

import pykern
import pykern.language as tl

from .keys import as_integers


@pykern.jit
def load_row(
    x_ptr: tl.tensor, start: tl.tensor, numel: tl.tensor, COUNT: tl.constexpr, READ: tl.constexpr
) -> list[tl.tensor]:
    """The bits of COUNT elements from `start`. Those outside x are arbitrary.

    READ is (words in a vector, skew, ragged). `start` lies `skew` elements into a vector; if that
    is None, it may lie anywhere, and the words are shifted into place. A ragged x ends within a
    vector. Below a byte's bits stand its neighbours', which can only break ties.
    """
    width: tl.constexpr = x_ptr.dtype.element_ty.primitive_bitwidth
    per_word: tl.constexpr = 32 // width
    vector: tl.constexpr = READ[0] * per_word
    skew: tl.constexpr = READ[1] or 0
    slack: tl.constexpr = vector - 1 if READ[1] is None else skew
    words = load_words(x_ptr, start, numel, (COUNT + slack - 1) // vector + 1, READ)
    if READ[1] is None:
        for step in (2, 1):
            if step < READ[0]:
                moves = (start & (step * per_word)) != 0
                words = [tl.where(moves, b, a) for a, b in zip(words, words[step:], strict=False)]
        if per_word > 1:
            shift = (start & (per_word - 1)) * width
            words = [
                (a.to(tl.uint32) >> shift.to(tl.uint32)).to(tl.int32) | (b << 1 << (31 - shift))
                for a, b in zip(words, [*words[1:], 0], strict=True)
            ]
    elements = [
        words[k // per_word] << (32 - width - k % per_word * width)
        for k in tl.static_range(skew, skew + COUNT)
    ]
    return [bits & -(2**16) for bits in elements] if width == 16 else elements


@pykern.jit
def load_words(
    x_ptr: tl.tensor, start: tl.tensor, numel: tl.tensor, VECTORS: tl.constexpr, READ: tl.constexpr
) -> list[tl.tensor]:
    """The words of VECTORS vectors, from the one that holds element `start`."""
    width: tl.constexpr = x_ptr.dtype.element_ty.primitive_bitwidth
    per_word: tl.constexpr = 32 // width
    shift: tl.constexpr = (READ[0] * per_word).bit_length() - 1
    words_ptr = x_ptr.to(tl.pointer_type(tl.int32))
    last = ((numel - 1) >> shift).to(tl.uint32)
    whole_words, partial_word = numel // per_word, 0
    if READ[2]:
        for k in tl.static_range(per_word - 1):
            offset = whole_words * per_word + k
            element = tl.load(as_integers(x_ptr) + offset, mask=offset < numel).to(tl.int32)
            partial_word |= (element & (2**width - 1)) << (k * width)
    words = []
    for j in tl.static_range(VECTORS):
        # Unsigned, so that one minimum keeps both ends within x.
        first = tl.minimum(((start >> shift) + j).to(tl.uint32), last).to(tl.int32) * READ[0]
        for k in tl.static_range(READ[0]):
            whole = first + k < whole_words if READ[2] else None
            words += [tl.load(words_ptr + (first + k), whole, partial_word if READ[2] else None)]
    return words
