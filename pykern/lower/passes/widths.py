"""Settling each binding's one element type."""

from collections import Counter

from pykern.lower.thread.ir import Block, Memory, Node, statements


def lone_lanes(uses: Counter[Node]) -> dict[Node, Node]:
    """The read-only vectors of which one lane is used, with that lane. Only it is read."""
    lanes = [node for node in uses if node.op == "lane" and not node.args[0].attr[0].is_writable]
    counts = Counter(lane.args[0] for lane in lanes)
    return {lane.args[0]: lane for lane in lanes if counts[lane.args[0]] == 1}


def settle_bindings(body: Block, uses: Counter[Node]) -> set[Memory]:
    """Give the bindings that are still used. Only stores make one wider than its reads."""
    lone = lone_lanes(uses)
    widest: dict[Memory, int] = {}
    for node in uses:
        if node.op in ("fetch", "atomic"):
            memory, width = node.attr
            widest[memory] = max(
                widest.get(memory, 1), width if node.op == "fetch" and node not in lone else 1
            )
    for memory, width in widest.items():
        if memory.is_workgroup or not memory.is_writable:
            memory.width = min(memory.width, width)
    used = {*widest, *[each.attr for each in statements(body) if each.op == "write"]}
    for memory in used:
        if memory.is_atomic:
            memory.width = 1
    return {memory for memory in used if not memory.is_workgroup}
