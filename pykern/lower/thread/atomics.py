"""Atomics. What WGSL lacks for a type becomes a compare-and-swap loop."""

from __future__ import annotations

from pykern.language._dtypes import dtype, int1, uint32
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
        old, swapped = _swap(code, memory, address, *words)
        code.set(found, old)
        # The swap is weak: it may fail even though the values matched.
        with code.when(algebra.either(swapped, algebra.invert(algebra.equal(old, words[0])))):
            code.emit("break")
    code.emit("loop", blocks=(body,))
    return algebra.same_bits(code.get(found), type)


def _swap(
    code: Storage, memory: Memory, address: Node, expected: Node, new: Node
) -> tuple[Node, Node]:
    outcome = code.pin("atomic", memory.scalar, [address, expected, new], (memory, "cas"))
    return (
        code.algebra.node("member", memory.scalar, (outcome,), "old_value"),
        code.algebra.node("member", int1, (outcome,), "exchanged"),
    )


def _retry(
    code: Storage, memory: Memory, name: str, element: dtype, address: Node, operand: Node
) -> Node:
    algebra, type = code.algebra, register_type(element)
    is_packed = element.itemsize < 4
    address, shift = code.locate(address, element) if is_packed else (address, algebra.zero)

    def unpacked(word: Node) -> Node:
        return algebra.decode(word, element, shift) if is_packed else algebra.same_bits(word, type)

    seen = Local("seen", uint32)
    code.set(seen, code.pin("fetch", uint32, [address], (memory, 1)))
    with code.nested(keeps_memo=False) as body:
        expected = code.get(seen)
        current = unpacked(expected)
        result = algebra.apply(name, [current, operand], type, type)
        if is_packed:
            bits = algebra.encode(algebra.cast(result, type, element), element)
            changed = algebra.either(bits, algebra.encode(current, element), "xor")
            new = algebra.either(expected, algebra.shift("shl", changed, shift), "xor")
        else:
            new = algebra.same_bits(result, uint32)
        with code.when(algebra.equal(new, expected)):
            code.emit("break")
        old, swapped = _swap(code, memory, address, expected, new)
        with code.when(swapped):
            code.emit("break")
        code.set(seen, old)
    code.emit("loop", blocks=(body,))
    return unpacked(code.get(seen))
