"""Splitting each dot into staging and multiplying, a chunk of the inner axis at a time."""

from __future__ import annotations

from pykern._integers import cdiv, next_power_of_2
from pykern.language._dtypes import int1, int32
from pykern.lower.analysis import layout_rules
from pykern.lower.analysis.facts import facts_of
from pykern.lower.analysis.staging import VECTOR, Panel, even_depth
from pykern.lower.ir import tile_ops as ops
from pykern.lower.ir.tile import Block, Chunk, Rounds, TileProgram, Value, Variable

_MEMORY_SHARE = 0.75  # The rest is for the reductions and exchanges around the product.
# A product may take its terms in any order, but must not take apart a sum that it starts from.
_WHOLE_TERMS = frozenset({ops.READ, ops.DOT, ops.BROADCAST, ops.MUL})
_EXCHANGING = frozenset({ops.REDUCE, ops.SCAN, ops.GATHER, ops.TALLY})
_TURNED_FROM = 8  # Rows in a thread.


def split_dots(program: TileProgram) -> None:
    def split(block: Block) -> None:
        for statement in block:
            for inner in statement.blocks:
                split(inner)
        block[:] = [
            part
            for each in block
            for part in (_parts(program, each) if each.op is ops.DOT else [each])
        ]

    if facts_of(program).dots:
        split(program.body)
        program.analyses.clear()


def _panels(program: TileProgram, dot: Value) -> list[Panel]:
    """The deepest that fit."""
    (a, b, _), last = dot.args, len(dot.shape) - 1
    # Read along the inner axis, the left operand takes four registers for each of a thread's rows.
    rows, columns = layout_rules.for_product(dot.shape, program.threads).axes[-2:]
    is_turned = rows.run == VECTOR and rows.slots >= _TURNED_FROM
    along = last - (is_turned and a not in facts_of(program).resident)
    # Columns that lie apart in a thread are read in vectors along the inner axis.
    right_along = last - (columns.run == 1 and columns.slots > 1)
    most, budget = max(next_power_of_2(a.shape[-1]), VECTOR), _words_for_panels(program)
    while True:
        even = even_depth(a.shape[-1], most)
        depth = even if 2 * even >= most else most
        panels = [
            Panel.of(a, Chunk(last, depth, along)),
            Panel.of(b, Chunk(last - 1, depth, right_along)),
        ]
        # Unpacking costs an instruction for each element read, so halves stay packed only for room.
        if sum(panel.words for panel in panels) > budget:
            panels = [_packed(program, *pair) for pair in zip((a, b), panels, strict=True)]
        if depth == VECTOR or sum(panel.words for panel in panels) <= budget:
            return panels
        most //= 2


def _words_for_panels(program: TileProgram) -> float:
    facts = facts_of(program)
    has_others = len(facts.dots) > 1 or any(each.op in _EXCHANGING for each in facts.statements)
    share = _MEMORY_SHARE if has_others or program.is_frugal else 1
    return program.target.max_workgroup_bytes * share / 4


def _packed(program: TileProgram, tile: Value, panel: Panel) -> Panel:
    """Halves stay packed if each thread can copy whole words."""
    is_half = tile.dtype.is_floating() and tile.dtype.itemsize == 2
    is_even = panel.shape[panel.chunk.along] % 2 == 0
    is_packed = is_half and is_even and tile not in facts_of(program).resident
    return panel._replace(chunk=panel.chunk._replace(is_packed=is_packed))


def _parts(program: TileProgram, dot: Value) -> Block:
    """The dot itself becomes the last of them: a read of the total."""
    (a, b, start), place = dot.args, dot.place
    panels = [
        Value(ops.PANEL, (), each.dtype, each.shape, each.chunk, place)
        for each in _panels(program, dot)
    ]
    rounds = Rounds(cdiv(a.shape[-1], panels[0].attr.depth))
    op, attr = (ops.ROUND, rounds) if rounds.count > 1 else (ops.CONST, 0)
    round = Value(op, (), int32, (), attr, place)
    total = Variable(dot.name or "total", dot.dtype, dot.shape)
    if dot.dtype.is_floating() and start.op not in _WHOLE_TERMS:
        start = Value(ops.OPAQUE, (start,), dot.dtype, start.shape, None, place)
    body = []
    for tile, panel in zip((a, b), panels, strict=True):
        body += [
            panel,
            Value(ops.STAGE, (tile, round, panel), int1, panel.shape, panel.attr, place),
        ]
    body.append(Value(ops.MULTIPLY, tuple(panels), int1, dot.shape, total, place))
    if rounds.count > 1:
        repeat = Value(ops.REPEAT, (), int1, (), rounds, place)
        repeat.blocks, body = (body,), [repeat]
    dot.op, dot.args, dot.attr = ops.READ, (), total
    return [Value(ops.ASSIGN, (start,), int1, dot.shape, total, place), *body, dot]
