"""Loads and stores of every element type, in terms of words."""

from __future__ import annotations

from pykern.language._dtypes import dtype, uint32
from pykern.lower.analysis.facts import Facts
from pykern.lower.thread.affine import alignment, split
from pykern.lower.thread.formats import register_type
from pykern.lower.thread.ir import Memory, Node, Point
from pykern.lower.thread.words import Words, Write, runs
from pykern.lower.tile_ir import Value

_FULL_WORD = 0xFFFFFFFF
_NEIGHBOURHOOD = 32


def _bindings(facts: Facts) -> dict[str, Memory]:
    """One memory for each buffer. It has its elements' own type where all its accesses agree."""
    bindings = {}
    for buffer in dict.fromkeys(pointer.buffer for pointer in facts.pointers.values()):
        uses = [a.attr for a in facts.accesses if facts.pointers[a.attr.argument].buffer == buffer]
        types, atomics = {use.element for use in uses}, {use.atomic for use in uses} - {""}
        scalar = types.pop() if len(types) == 1 else uint32
        is_written = buffer in facts.written_buffers
        # Only atomic accesses are sure to see what another program wrote under a lock.
        is_atomic = bool(atomics) or (is_written and bool(facts.fences))
        adds_natively = facts.target.float32_atomics and atomics == {"add"}
        if scalar.itemsize != 4 or (scalar.is_floating() and is_atomic and not adds_natively):
            scalar = uint32
        bindings[buffer] = Memory(buffer, scalar, is_writable=is_written, is_atomic=is_atomic)
    return bindings


class Storage(Words):
    def __init__(self, facts: Facts, threads: int) -> None:
        super().__init__(facts, threads)
        self.bindings = _bindings(facts)
        self._first_reads: dict[tuple[Memory, Node | None], int] = {}

    def binding(self, access: Value) -> Memory:
        return self.bindings[self.facts.pointers[access.attr.argument].buffer]

    def _load(self, value: Value, point: Point) -> Node:
        return self.load(value, point, {})

    def load(self, access: Value, point: Point, reads: dict[object, Node]) -> Node:
        algebra, memory, element = self.algebra, self.binding(access), access.dtype
        mask, other = self.element(access.args[1], point), self.element(access.args[2], point)
        if mask is algebra.false:
            return other
        address, first_read = self.address(access, point), len(self.issued)
        if element.itemsize < 4:
            loaded = self._load_packed(memory, address, element, mask, reads)
        else:
            count = element.itemsize // 4
            first = algebra.scale(address, count)
            words = [
                self.read_word(memory, algebra.plus(first, i), mask, reads) for i in range(count)
            ]
            loaded = algebra.from_words(words, register_type(element))
        choice, vectors = algebra.select(mask, loaded, other), self.issued[first_read:]
        if vectors and other is algebra.const(0, other.type) and choice is not loaded:
            self.zero_filled.append((choice, loaded, mask, vectors))
        return choice

    def locate(self, address: Node, element: dtype) -> tuple[Node, Node]:
        """The word that holds a packed element, and the bit at which the element starts."""
        algebra, per_word = self.algebra, 4 // element.itemsize
        if alignment(address) >= per_word:
            word, lane = self.divide_address(address, per_word)
            return word, algebra.const(lane * element.primitive_bitwidth)
        shift = algebra.scale(algebra.keep_bits(address, per_word - 1), element.primitive_bitwidth)
        return algebra.shift_down(address, per_word.bit_length() - 1), shift

    def _load_packed(
        self, memory: Memory, address: Node, element: dtype, mask: Node, reads: dict[object, Node]
    ) -> Node:
        algebra, per_word = self.algebra, 4 // element.itemsize
        base, constant = split(address)
        distance = constant - self._first_reads.setdefault((memory, base), constant)
        if alignment(address) >= per_word or not 1 <= distance <= _NEIGHBOURHOOD:
            word, shift = self.locate(address, element)
            return algebra.decode(self.read_word(memory, word, mask, reads), element, shift)
        # A run at an unknown alignment: realign its words once, and take the lanes from those.
        word, shift = self.locate(algebra.plus(address, -distance), element)
        index, lane = divmod(distance, per_word)
        low, high = [
            self.read_word(memory, algebra.plus(word, index + i), mask, reads) for i in (0, 1)
        ]
        aligned = algebra.funnel(low, high, shift)
        return algebra.decode(aligned, element, algebra.const(lane * element.primitive_bitwidth))

    def store(
        self, memory: Memory, element: dtype, writes: list[Write], may_collide: bool = False
    ) -> None:
        """With `may_collide`, two threads may write different values to one element."""
        algebra = self.algebra
        if element.itemsize < 4:
            encoded = [
                write._replace(value=algebra.encode(write.value, element)) for write in writes
            ]
            for write in self._store_packed(memory, element, encoded):
                self._write_bits(memory, write, may_collide)
            return
        count = element.itemsize // 4
        self.write_words(
            memory,
            [
                Write(algebra.plus(algebra.scale(address, count), index), mask, word)
                for address, mask, value in writes
                for index, word in enumerate(algebra.to_words(value, memory.scalar))
            ],
        )

    def _store_packed(self, memory: Memory, element: dtype, writes: list[Write]) -> list[Write]:
        """Write the words that this thread fills, and give the parts of those that it may share."""
        algebra, per_word, width = self.algebra, 4 // element.itemsize, element.primitive_bitwidth
        nothing = algebra.const(0, uint32)
        whole: list[Write] = []
        partial: list[Write] = []  # Here the mask is of the bits to write.
        for run in runs(writes):
            word, shift = self.locate(run[0].address, element)
            if shift.op == "const":
                run = [Write(word, algebra.false, nothing)] * (shift.attr // width) + run
            parts = []
            for index in range(-(-len(run) // per_word)):
                lanes = run[index * per_word : (index + 1) * per_word]
                data = algebra.pack([lane.value for lane in lanes], width)
                is_whole = len(lanes) == per_word and all(w.mask is lanes[0].mask for w in lanes)
                if is_whole and shift.op == "const":
                    whole.append(Write(algebra.plus(word, index), lanes[0].mask, data))
                else:
                    parts.append(Write(algebra.plus(word, index), self._bits(lanes, width), data))
            spills = (len(run) + 2 * per_word - 2) // per_word > len(parts)
            partial += parts if shift.op == "const" else self._shifted(parts, shift, spills)
        self.emit("compute", [write.value for write in partial])
        self.write_words(memory, whole)
        return partial

    def _bits(self, lanes: list[Write], width: int) -> Node:
        algebra = self.algebra
        by_mask: dict[Node, int] = {}
        for index, lane in enumerate(lanes):
            by_mask[lane.mask] = by_mask.get(lane.mask, 0) | ((1 << width) - 1) << (index * width)
        bits = nothing = algebra.const(0, uint32)
        for mask, ones in by_mask.items():
            bits = algebra.either(bits, algebra.select(mask, algebra.const(ones, uint32), nothing))
        return bits

    def _shifted(self, parts: list[Write], shift: Node, spills: bool) -> list[Write]:
        """Consecutive words, moved up by `shift` bits, perhaps into one more word."""
        algebra = self.algebra
        nothing, back = algebra.const(0, uint32), algebra.sub(algebra.const(32), shift)

        def moved(word: Node, below: Node) -> Node:
            return algebra.funnel(below, word, back)

        empty = Write(algebra.plus(parts[-1].address, 1), nothing, nothing)
        return [
            Write(part.address, moved(part.mask, below.mask), moved(part.value, below.value))
            for part, below in zip(parts + [empty] * spills, [empty, *parts], strict=False)
        ]

    def _write_bits(self, memory: Memory, write: Write, may_collide: bool) -> None:
        algebra, (address, bits, data) = self.algebra, write
        memory.is_atomic = True
        is_full = algebra.equal(bits, algebra.const(_FULL_WORD, uint32))
        with self.when(is_full):
            self.emit("write", [address, data], memory)
        with self.when(algebra.invert(algebra.either(is_full, algebra.is_zero(bits)))):
            others, own = algebra.invert(bits), algebra.both(data, bits)
            if may_collide:
                # The quicker pair of atomics below could mix two values' bits.
                self.change_word(
                    memory, address, lambda word: algebra.either(algebra.both(word, others), own)
                )
            else:
                self.pin("atomic", uint32, [address, others], (memory, "and"))
                self.pin("atomic", uint32, [address, own], (memory, "or"))
