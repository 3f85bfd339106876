"""Loads and stores of every element type, in terms of words."""

from __future__ import annotations

from pykern._integers import cdiv
from pykern.language._dtypes import dtype, int64, uint32, uint64
from pykern.lower.algebra.affine import alignment, split
from pykern.lower.algebra.formats import register_type, word_count
from pykern.lower.analysis.facts import facts_of
from pykern.lower.ir import thread_ops as ops
from pykern.lower.ir.thread import Node, Update, WordArray
from pykern.lower.ir.tile import TileProgram, Value
from pykern.lower.thread.code import Code
from pykern.lower.thread.words import Words, Write, runs

_FULL_WORD = 0xFFFFFFFF
_NEIGHBOURHOOD = 32


def _bindings(program: TileProgram) -> dict[str, WordArray]:
    """One array for each buffer. It has its elements' own type where all its accesses agree."""
    facts, pointers, bindings = facts_of(program), program.pointers, {}
    for buffer in dict.fromkeys(pointer.buffer for pointer in pointers.values()):
        uses = [a.attr for a in facts.accesses if pointers[a.attr.argument].buffer == buffer]
        types, atomics = {use.element for use in uses}, {use.atomic for use in uses} - {""}
        scalar = types.pop() if len(types) == 1 else uint32
        is_written = buffer in facts.written_buffers
        # Only atomic accesses are sure to see what another program wrote under a lock.
        is_atomic = bool(atomics) or (is_written and bool(facts.fences))
        adds_natively = program.target.float32_atomics and atomics == {"add"}
        if atomics and program.target.int64_atomics and all(u.element.itemsize == 8 for u in uses):
            scalar = int64 if scalar is int64 else uint64
        elif scalar.itemsize != 4 or (scalar.is_floating() and is_atomic and not adds_natively):
            scalar = uint32
        bindings[buffer] = WordArray(buffer, scalar, is_writable=is_written, is_atomic=is_atomic)
    return bindings


class Buffers:
    def __init__(self, program: TileProgram, code: Code, words: Words) -> None:
        self._pointers, self._code, self._words = program.pointers, code, words
        self.algebra = code.algebra
        self.bindings = _bindings(program)
        self._first_reads: dict[tuple[WordArray, Node | None], int] = {}

    def binding(self, access: Value) -> WordArray:
        return self.bindings[self._pointers[access.attr.argument].buffer]

    def load(self, access: Value, address: Node, mask: Node, reads: dict[object, Node]) -> Node:
        """The element at an address; anything where `mask` is false."""
        array, element = self.binding(access), access.dtype
        if element.itemsize < 4:
            return self._load_packed(array, address, element, mask, reads)
        first = self.algebra.scale(address, word_count(element, array.scalar))
        return self._words.read_register(array, first, register_type(element), mask, reads)

    def locate(self, address: Node, element: dtype) -> tuple[Node, Node]:
        """The word that holds a packed element, and the bit at which the element starts."""
        algebra, per_word = self.algebra, 4 // element.itemsize
        if alignment(address) >= per_word:
            word, lane = self._words.divide_address(address, per_word)
            return word, algebra.const(lane * element.primitive_bitwidth)
        shift = algebra.scale(algebra.keep_bits(address, per_word - 1), element.primitive_bitwidth)
        return algebra.shift_down(address, per_word.bit_length() - 1), shift

    def _load_packed(
        self, array: WordArray, address: Node, element: dtype, mask: Node, reads: dict[object, Node]
    ) -> Node:
        algebra, per_word = self.algebra, 4 // element.itemsize
        base, constant = split(address)
        distance = constant - self._first_reads.setdefault((array, base), constant)
        if alignment(address) >= per_word or not 1 <= distance <= _NEIGHBOURHOOD:
            word, shift = self.locate(address, element)
            return algebra.decode(self._words.read_word(array, word, mask, reads), element, shift)
        # A run at an unknown alignment: realign its words once, and take the lanes from those.
        word, shift = self.locate(algebra.plus(address, -distance), element)
        index, lane = divmod(distance, per_word)
        low, high = [
            self._words.read_word(array, algebra.plus(word, index + i), mask, reads) for i in (0, 1)
        ]
        aligned = algebra.funnel(low, high, shift)
        return algebra.decode(aligned, element, algebra.const(lane * element.primitive_bitwidth))

    def store(self, access: Value, writes: list[Write], may_collide: bool) -> None:
        """With `may_collide`, two threads may write different values to one element."""
        array, element = self.binding(access), access.attr.element
        if element.itemsize >= 4:
            self._words.write_registers(array, writes)
            return
        for write in self._store_packed(array, element, writes):
            self.write_bits(array, write, may_collide)

    def store_in_words(self, array: WordArray, element: dtype, writes: list[Write]) -> None:
        """Packed elements that are known to fill their words."""
        shared = self._store_packed(array, element, writes)
        assert not shared, "a word has elements of two threads"

    def _store_packed(self, array: WordArray, element: dtype, writes: list[Write]) -> list[Write]:
        """Write the words that this thread fills, and give the parts of those that it may share."""
        algebra, per_word = self.algebra, 4 // element.itemsize
        whole: list[Write] = []
        partial: list[Write] = []
        for run in runs(writes):
            shift = self.locate(run[0].address, element)[1]
            if shift.op is not ops.CONST:
                reach = cdiv(len(run) + per_word - 1, per_word)
                partial += self.shifted(self.packed(run, element), shift)[:reach]
                continue
            zero = algebra.const(0, run[0].value.type)
            before = Write(run[0].address, algebra.false, zero)
            run = [before] * (shift.attr // element.primitive_bitwidth) + run
            for index, word in enumerate(self.packed(run, element)):
                masks = [lane.mask for lane in run[index * per_word : (index + 1) * per_word]]
                if masks == masks[:1] * per_word:
                    whole.append(word._replace(mask=masks[0]))
                else:
                    partial.append(word)
        self._code.emit(ops.COMPUTE, [write.value for write in partial])
        self._words.write_words(array, whole)
        return partial

    def packed(self, run: list[Write], element: dtype) -> list[Write]:
        """A run as if it started a word. From here on, a mask is of the bits to write."""
        algebra, per_word, width = self.algebra, 4 // element.itemsize, element.primitive_bitwidth
        first = self.locate(run[0].address, element)[0]
        return [
            Write(
                algebra.plus(first, start // per_word),
                self.bits([lane.mask for lane in lanes], element),
                algebra.pack([algebra.encode(lane.value, element) for lane in lanes], width),
            )
            for start in range(0, len(run), per_word)
            if (lanes := run[start : start + per_word])
        ]

    def bits(self, masks: list[Node], element: dtype) -> Node:
        """A word with ones in the lanes whose masks hold."""
        algebra, width = self.algebra, element.primitive_bitwidth
        by_mask: dict[Node, int] = {}
        for index, mask in enumerate(masks):
            by_mask[mask] = by_mask.get(mask, 0) | ((1 << width) - 1) << (index * width)
        bits = nothing = algebra.const(0, uint32)
        for mask, ones in by_mask.items():
            bits = algebra.either(bits, algebra.select(mask, algebra.const(ones, uint32), nothing))
        return bits

    def shifted(self, words: list[Write], shift: Node, before: Write | None = None) -> list[Write]:
        """Consecutive words, moved up by `shift` bits, into one more word."""
        algebra = self.algebra
        nothing, back = algebra.const(0, uint32), algebra.sub(algebra.const(32), shift)

        def moved(word: Node, below: Node) -> Node:
            return algebra.funnel(below, word, back)

        empty = Write(algebra.plus(words[-1].address, 1), nothing, nothing)
        return [
            Write(word.address, moved(word.mask, below.mask), moved(word.value, below.value))
            for word, below in zip([*words, empty], [before or empty, *words], strict=True)
        ]

    def write_bits(self, array: WordArray, write: Write, may_collide: bool) -> None:
        algebra, (address, bits, data) = self.algebra, write
        array.is_atomic = True
        is_full = algebra.equal(bits, algebra.const(_FULL_WORD, uint32))
        with self._code.when(is_full):
            self._code.emit(ops.WRITE, [address, data], array)
        with self._code.when(algebra.invert(algebra.either(is_full, algebra.is_zero(bits)))):
            others, own = algebra.invert(bits), algebra.both(data, bits)
            if may_collide:
                # The quicker pair of atomics below could mix two values' bits.
                self._words.change_word(
                    array, address, lambda word: algebra.either(algebra.both(word, others), own)
                )
            else:
                self._code.pin(ops.ATOMIC, uint32, [address, others], Update(array, "and"))
                self._code.pin(ops.ATOMIC, uint32, [address, own], Update(array, "or"))
