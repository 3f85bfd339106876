"""Placing stretches of workgroup memory, so that those not in use together share space."""

from __future__ import annotations

import itertools

from pykern._integers import cdiv, round_up
from pykern.errors import CompileError
from pykern.lower.thread.ir import Block, Memory, Statement, statements

_AGREEMENT_BYTES = 16


def workgroup_memory_read(statement: Statement) -> Memory | None:
    if statement.op == "let" and statement.nodes[0].op == "fetch":
        memory: Memory = statement.nodes[0].attr[0]
        return memory if memory.is_workgroup else None
    return None


def extent(memory: Memory) -> range:
    return range(memory.start, memory.start + cdiv(memory.words, memory.width))


def _lifetimes(body: Block) -> dict[Memory, list[int]]:
    spans: dict[Memory, list[int]] = {}
    clock = itertools.count()

    def walk(block: Block) -> None:
        for statement in block:
            now = next(clock)
            if statement.op == "claim":
                spans[statement.attr] = [now, now]
            elif memory := workgroup_memory_read(statement):
                spans[memory][1] = now
            for inner in statement.blocks:
                walk(inner)
            if statement.op in ("loop", "for"):
                # What was written before a loop and is read in it must outlast every round.
                for span in spans.values():
                    if span[0] < now < span[1]:
                        span[1] = next(clock)

    walk(body)
    return spans


def allocate(body: Block, limit: int) -> tuple[dict[int, int], int]:
    """Place each memory in the array for its width. Give the arrays' lengths, and their bytes."""
    spans = _lifetimes(body)
    agrees = any(each.op == "let" and each.nodes[0].op == "agree" for each in statements(body))
    reserved = _AGREEMENT_BYTES * agrees
    for widest in (4, 1):
        # Arrays of different widths cannot share space, so wide accesses go if it is short.
        for memory in spans:
            memory.width = min(memory.width, widest)
        lengths = _place(spans)
        total = reserved + sum(round_up(4 * width * n, 16) for width, n in lengths.items())
        if total <= limit:
            return lengths, total
    raise CompileError(
        f"the kernel needs {total:,} bytes of workgroup memory, "
        f"and the device's limit is {limit:,}",
        "use smaller tiles here, where elements pass between threads",
        max(spans, key=lambda memory: memory.words).position,
    )


def _place(spans: dict[Memory, list[int]]) -> dict[int, int]:
    lengths: dict[int, int] = {}
    active: list[Memory] = []
    for memory, (born, _) in spans.items():
        active = sorted([m for m in active if spans[m][1] > born], key=lambda m: m.start)
        memory.start = 0
        for other in active:
            if other.width == memory.width and other.start < extent(memory).stop:
                memory.start = max(memory.start, extent(other).stop)
        active.append(memory)
        lengths[memory.width] = max(lengths.get(memory.width, 0), extent(memory).stop)
    return lengths
