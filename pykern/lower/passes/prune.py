"""Dropping whatever no store or atomic depends on."""

from __future__ import annotations

from collections import Counter, defaultdict

from pykern.lower.thread.ir import Block, Node, Statement

_NOTES = frozenset({"compute", "touch"})  # They keep nothing alive, and stay with their block.


def prune(body: Block) -> Counter[Node]:
    """Remove dead statements in place, and count the uses of each node that is left."""
    parents: dict[Statement, Statement | None] = {}
    # What comes alive with a pinned node, a variable, a memory, or a loop.
    needs: dict[object, list[Statement]] = defaultdict(list)
    pending: list[Statement] = []

    def index(block: Block, parent: Statement | None, loop: Statement | None) -> None:
        for statement in block:
            parents[statement], op = parent, statement.op
            if op == "let":
                needs[statement.nodes[0]].append(statement)
            elif op in ("break", "continue"):
                needs[loop].append(statement)
            elif op in ("assign", "write", "claim", "publish"):
                needs[statement.attr].append(statement)
            is_stored = op == "write" and not statement.attr.is_workgroup
            is_atomic = op == "let" and statement.nodes[0].op == "atomic"
            if is_stored or is_atomic or op in ("return", "barrier"):
                pending.append(statement)
            for inner in statement.blocks:
                index(inner, statement, statement if op in ("loop", "scope") else loop)

    index(body, None, None)
    live: set[Statement] = set()
    uses: Counter[Node] = Counter()
    while pending:
        statement = pending.pop()
        if statement in live:
            continue
        live.add(statement)
        pending += needs.pop(statement, ())
        if parent := parents[statement]:
            pending.append(parent)
        nodes = list(statement.nodes)
        while nodes:
            node = nodes.pop()
            if node in uses:
                uses[node] += 1
                continue
            uses[node] = 1
            nodes += node.args
            if node in needs:
                pending += needs.pop(node)
            if node.op in ("read", "fetch"):
                pending += needs.pop(node.attr if node.op == "read" else node.attr[0], ())

    def sweep(block: Block) -> None:
        block[:] = [each for each in block if each in live or each.op in _NOTES]
        for statement in block:
            for inner in statement.blocks:
                sweep(inner)

    sweep(body)
    for function in dict.fromkeys([node.attr for node in uses if node.op == "call"]):
        uses.update(prune(function.body))
    return uses
