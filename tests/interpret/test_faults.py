"""The faults that a GPU hides, and the correct kernels that look like them."""

import inspect

import numpy as np
import pytest

import pykern
import pykern.language as tl
from pykern import KernelFault


@pykern.jit
def read(pointers):
    return tl.load(pointers)


@pykern.jit
def copy(source, target, start, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + i, read(source + start + i))


def floats(size):
    return np.arange(size, dtype=np.float32)


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(at for at, line in enumerate(lines) if text in line)


def test_a_fault_names_the_program_the_argument_the_offset_and_each_line():
    with pytest.raises(KernelFault) as caught:
        copy[(3,)](floats(10), floats(12), 0, 4)
    assert str(caught.value).splitlines() == [
        "in program (2, 0, 0), the load from source at offset 10 is out of bounds: "
        "source spans the offsets 0 to 9",
        f'  File "{__file__}", line {line_of(copy, "tl.store")}, in copy',
        "    tl.store(target + i, read(source + start + i))",
        "                         ^^^^^^^^^^^^^^^^^^^^^^^^",
        f'  File "{__file__}", line {line_of(read, "tl.load")}, in read',
        "    return tl.load(pointers)",
        "           ^^^^^^^^^^^^^^^^^",
    ]


def test_a_view_bounds_its_accesses_though_its_buffer_goes_on():
    whole = pykern.asarray(floats(32))
    with pytest.raises(KernelFault, match="source at offset -1 is out of bounds"):
        copy[(1,)](whole[8:16], floats(4), -1, 4)
    with pytest.raises(KernelFault, match="store to target at offset 3 is out of bounds"):
        copy[(1,)](floats(4) + 50, whole[8:11], 0, 4)
    np.testing.assert_array_equal(whole.numpy(), floats(32))


def test_an_empty_tensor_has_no_element():
    with pytest.raises(KernelFault, match="source is empty"):
        copy[(1,)](floats(0), floats(4), 0, 4)


def test_only_what_was_written_of_empty_memory_may_be_read():
    memory, out = pykern.empty(8), floats(4)
    copy[(1,)](floats(4) + 1, memory, 0, 4)
    copy[(1,)](memory, out, 0, 4)
    assert out.tolist() == [1, 2, 3, 4]
    with pytest.raises(KernelFault, match="source at offset 4 reads memory that nothing wrote"):
        copy[(1,)](memory, out, 2, 4)


@pykern.jit
def accumulate(total, offset):
    tl.atomic_add(total + offset, 1.0)


def test_atomics_are_checked_too():
    with pytest.raises(KernelFault, match="atomic_add on total at offset 0 reads memory"):
        accumulate[(1,)](pykern.empty(1), 0)
    with pytest.raises(KernelFault, match="atomic_add on total at offset 2 is out of bounds"):
        accumulate[(1,)](floats(2), 2)


@pykern.jit
def write_ids(first, second, FACTOR: tl.constexpr):
    if tl.program_id(1) == 0:
        tl.store(first + 1, 3)
    else:
        tl.store(second + 1, 3 + FACTOR * tl.program_id(1))


def test_programs_may_write_one_element_only_with_one_value():
    out = np.zeros(2, np.int32)
    write_ids[(2, 3)](out, out, 0)
    assert out.tolist() == [0, 3]
    race = r"program \(0, 1, 0\).* second at offset 1 is a race: .* 5 .* \(0, 0, 0\) wrote 3"
    with pytest.raises(KernelFault, match=race):
        write_ids[(1, 2)](out, out, 2)


def test_a_race_is_found_between_views_of_different_types():
    words = pykern.zeros(2, np.int32)
    write_ids[(1, 2)](words, words.view(np.uint8), 2)
    assert words.tolist() == [5 << 8, 3]
    with pytest.raises(KernelFault, match="is a race"):
        write_ids[(1, 2)](words, words.view(np.uint8)[4:], 2)


@pykern.jit
def overwrite_own(out):
    for value in range(3):
        tl.store(out + tl.program_id(0), value)


def test_a_program_may_overwrite_its_own_elements_and_an_earlier_launchs():
    out = pykern.zeros(5, np.int8)
    overwrite_own[(4,)](out)
    overwrite_own[(4,)](out[1:])
    assert out.tolist() == [2] * 5


@pykern.jit
def far_row(x, out, row, stride, FORM: tl.constexpr):
    if FORM == "overflows":
        offset = (row * stride).to(tl.int64) + tl.arange(0, 2)[:, None]
    elif FORM == "comes back":
        offset = row * stride + 1 - stride * row
    else:
        offset = (row * stride + 5) % 4
    tl.store(out, tl.sum(tl.load(x + offset)))


def test_an_overflow_is_found_even_where_it_wraps_to_a_valid_offset():
    with pytest.raises(KernelFault, match=r"x at offset 0 .* 32-bit overflow: .* be 4294967296"):
        far_row[(1,)](floats(4), floats(1), 65536, 65536, "overflows")


@pytest.mark.parametrize("form", ["comes back", "hash"])
def test_an_overflow_that_does_not_move_the_offset_is_no_fault(form):
    out = floats(1)
    far_row[(1,)](floats(4), out, 65536, 65536, form)
    assert out[0] == 1


@pykern.jit
def promises(n, limit, live):
    i = tl.arange(0, 4)
    tl.device_assert(i < limit, "past the limit", mask=i < live)
    assert n > 0, "n must be positive"
    tl.multiple_of(n, 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((8, 2, 4), r"assertion failed at element \[2\]: past the limit"),
        ((-8, 2, 2), "assertion failed: n must be positive"),
        ((12, 4, 4), "promises a multiple of 8, but got 12"),
    ],
)
def test_broken_promises(arguments, message):
    with pytest.raises(KernelFault, match=message):
        promises[(1,)](*arguments)


@pykern.jit
def as_words(x):
    tl.load(x.to(tl.pointer_type(tl.int32)))


def test_a_cast_pointer_must_be_aligned_and_inside():
    data = pykern.zeros(16, np.uint8)
    with pytest.raises(KernelFault, match="misaligned"):
        as_words[(1,)](data[1:])
    with pytest.raises(KernelFault, match="out of bounds"):
        as_words[(1,)](data[4:7])


@pykern.jit
def guarded_read(pointer_offset, table):
    return tl.load(table + pointer_offset) if pointer_offset < 3 else -1.0


@pykern.jit
def look_up(table, out):
    i = tl.arange(0, 6)
    tl.store(out + i, tl.map_elementwise(lambda k: guarded_read(k, table), i))


def test_a_branch_that_an_element_does_not_take_cannot_fault():
    out = floats(6)
    look_up[(1,)](floats(3), out)
    assert out.tolist() == [0, 1, 2, -1, -1, -1]
