"""Settling each binding's one element type."""

from collections import Counter

from pykern.lower.thread.ir import Block, Memory, Node, statements


def settle_bindings(body: Block, uses: Counter[Node]) -> set[Memory]:
    """Give the bindings that are still used. A read-only one is as wide as its widest read."""
    lanes = Counter(node.args[0] for node in uses if node.op == "lane")
    widest: dict[Memory, int] = {}
    for node in uses:
        if node.op in ("fetch", "atomic"):
            memory, width = node.attr
            widest[memory] = max(widest.get(memory, 1), width if lanes[node] > 1 else 1)
    for memory, width in widest.items():
        if not memory.is_writable:
            memory.width = width
    used = {*widest, *[each.attr for each in statements(body) if each.op == "write"]}
    for memory in used:
        if memory.is_atomic:
            memory.width = 1
    return {memory for memory in used if not memory.is_workgroup}
