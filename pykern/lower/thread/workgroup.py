"""Passing registers' contents between threads, through workgroup memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from pykern._integers import round_up
from pykern.language._dtypes import dtype, int1
from pykern.lower.algebra.formats import word_count
from pykern.lower.ir import thread_ops as ops
from pykern.lower.ir.thread import Node, WordArray
from pykern.lower.ir.tile import Value
from pykern.lower.thread.code import Code
from pykern.lower.thread.words import Words, Write


class Workgroup:
    def __init__(self, code: Code, words: Words) -> None:
        self._code, self._words = code, words
        self.tiles: dict[Value, WordArray] = {}  # Of each share, panel and tally.
        self.reserved_words = 0  # So far, as if no two stretches shared space.

    def reserve(self, words: int, owner: Value) -> WordArray:
        """New workgroup memory. From here to its last read, nothing else takes its place."""
        array = WordArray(owner.name or owner.op.name, is_workgroup=True)
        array.words, array.position = round_up(words, array.width), owner.position()
        self.reserved_words += array.words
        self._code.emit(ops.CLAIM, attr=array)
        return array

    @contextmanager
    def stretch(self, words: int, owner: Value) -> Iterator[WordArray]:
        """New workgroup memory: write it inside, and read it after."""
        array = self.reserve(words, owner)
        yield array
        self._code.emit(ops.PUBLISH, attr=array)

    @contextmanager
    def filling(self, array: WordArray) -> Iterator[None]:
        """The same for memory that was reserved, and may have been filled before."""
        self._code.emit(ops.CLAIM, attr=array)
        yield
        self._code.emit(ops.PUBLISH, attr=array)

    def write(self, array: WordArray, writes: list[Write]) -> None:
        """The addresses count registers, of one or two words."""
        if writes[0].value.type is int1:
            writes = [w._replace(value=self._code.algebra.to_words(w.value)[0]) for w in writes]
        self._words.write_registers(array, writes)

    def read(self, array: WordArray, index: Node, type: dtype) -> Node:
        algebra = self._code.algebra
        first = algebra.scale(index, word_count(type))
        return self._words.read_register(array, first, type, algebra.true, self._code.memo)
