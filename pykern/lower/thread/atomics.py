"""Atomics. What WGSL lacks for a type becomes a compare-and-swap loop."""

from __future__ import annotations

from pykern.language._dtypes import dtype, uint32
from pykern.lower.thread.formats import register_type
from pykern.lower.thread.ir import Local, Memory, Node
from pykern.lower.thread.storage import Storage


def update(
    code: Storage, memory: Memory, name: str, element: dtype, address: Node, values: list[Node]
) -> Node:
    """Apply one atomic operation, and give the element's old value."""
    algebra, type = code.algebra, register_type(element)
    is_native = element is memory.scalar or name in ("and", "or", "xor", "xchg", "cas")
    if not (is_native or (name == "add" and element.is_int())):
        return _retry(code, memory, name, element, address, values[0])
    words = [algebra.same_bits(value, memory.scalar) for value in values]
    if name != "cas":
        old = code.pin("atomic", memory.scalar, [address, *words], (memory, name))
        return algebra.same_bits(old, type)
    found = Local("found", memory.scalar)
    with code.nested(keeps_memo=False) as body:
        old, swapped = code.swap(memory, address, *words)
        code.set(found, old)
        # The swap is weak: it may fail even though the values matched.
        with code.when(algebra.either(swapped, algebra.invert(algebra.equal(old, words[0])))):
            code.emit("break")
    code.emit("loop", blocks=(body,))
    return algebra.same_bits(code.get(found), type)


def _retry(
    code: Storage, memory: Memory, name: str, element: dtype, address: Node, operand: Node
) -> Node:
    algebra, type = code.algebra, register_type(element)
    is_packed = element.itemsize < 4
    address, shift = code.locate(address, element) if is_packed else (address, algebra.zero)

    def unpacked(word: Node) -> Node:
        return algebra.decode(word, element, shift) if is_packed else algebra.same_bits(word, type)

    def updated(word: Node) -> Node:
        current = unpacked(word)
        result = algebra.apply(name, [current, operand], type, type)
        if not is_packed:
            return algebra.same_bits(result, uint32)
        bits = algebra.encode(algebra.cast(result, type, element), element)
        changed = algebra.either(bits, algebra.encode(current, element), "xor")
        return algebra.either(word, algebra.shift("shl", changed, shift), "xor")

    return unpacked(code.change_word(memory, address, updated))
