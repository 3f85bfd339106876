"""The simplifier against plain integers: every rewrite keeps the value, and every fact holds."""

import operator
import random

import pytest

from pykern.language import int1, int32, int64, uint32, uint64
from pykern.lower.interface import Field, Target, division_magic
from pykern.lower.thread.algebra import Algebra

TYPES = (int32, uint32, int64, uint64)
CONSTANTS = (0, 1, 2, 3, 4, 5, 7, 8, 12, 15, 16, 31, 63, 96, 255, 1024, -1, -4, -16, 2**30, 2**31)


def wrapped(value, type):
    low = type.get_int_min_value()
    return (int(value) - low) % (1 << type.primitive_bitwidth) + low


def quotient(a, b):
    return b and abs(a) // abs(b) * (-1 if a * b < 0 else 1)


MEANINGS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "quotient": quotient,
    "remainder": lambda a, b: b and a - b * quotient(a, b),
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda a, b: a << b if 0 <= b < 64 else 0,
    "shr": lambda a, b: a >> (b if 0 <= b < 64 else 64),
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
}
NODE_MEANINGS = MEANINGS | {
    "not": operator.invert,
    "select": lambda condition, a, b: a if condition else b,
    "umulhi": lambda a, b: a * b >> 32,
}


def evaluate(node, values):
    if node not in values:
        args = [evaluate(arg, values) for arg in node.args]
        if node.op == "const":
            result = node.attr
        elif node.op == "field":
            magic = division_magic(values[node.attr.source])
            result = magic[node.attr.kind == "shift"]
        elif node.op == "sum":
            result = sum(factor * arg for factor, arg in zip(node.attr, args, strict=True))
        elif node.op == "offset":
            result = args[0] + node.attr
        elif node.op in ("assume", "widen", "low_word", "reinterpret"):
            result = args[0]
        else:
            result = NODE_MEANINGS[node.op](*args)
        values[node] = wrapped(result, node.type)
    return values[node]


def inputs(algebra, rng):
    """Nodes like a kernel's coordinates and arguments, and a value for each."""
    values = {}
    shapes = [(0, 127, 1), (0, 65535, 1), (16, 2**31 - 1, 16), (1, 2**31 - 1, 1)]
    for index, (low, high, divisor) in enumerate([*shapes, (-(2**31), 2**31 - 1, 4), (-9, 9, 1)]):
        field = Field("value", f"n{index}", "i")
        node = algebra.node("field", int32, (), field, (low, high), divisor)
        value = rng.choice(
            [low, high, rng.randint(low, high), rng.randint(low, min(high, low + 99))]
        )
        values[node] = values[field.source] = value // divisor * divisor
    return values


def step(algebra, rng, known):
    """A new node, and the value that it must have."""
    a, value = rng.choice(known[-6:] if rng.random() < 0.6 else known)
    type = a.type
    if rng.random() < 0.15:
        target = rng.choice(TYPES)
        return algebra.cast(a, type, target), wrapped(value, target)
    constant = wrapped(rng.choice(CONSTANTS), type)
    peers = [entry for entry in known if entry[0].type is type]
    b, other = (
        rng.choice(peers) if rng.random() < 0.45 else (algebra.const(constant, type), constant)
    )
    if rng.random() < 0.2:
        a, value, b, other = b, other, a, value
    name = rng.choice([*MEANINGS, "add", "add", "mul"])
    result = MEANINGS[name](value, other)
    if name not in ("lt", "le", "eq"):
        return algebra.apply(name, [a, b], type, type), wrapped(result, type)
    (x, x_value), (y, y_value) = rng.choice(peers), rng.choice(peers)
    condition = algebra.apply(name, [a, b], type, int1)
    return algebra.select(condition, x, y), x_value if result else y_value


@pytest.mark.parametrize("first_seed", range(0, 4000, 1000))
def test_simplified_nodes_keep_their_values_and_their_facts(first_seed):
    for seed in range(first_seed, first_seed + 1000):
        rng, algebra = random.Random(seed), Algebra(Target())
        values = inputs(algebra, rng)
        known = [(node, value) for node, value in values.items() if not isinstance(node, str)]
        for _ in range(30):
            node, expected = step(algebra, rng, known)
            assert evaluate(node, values) == expected, seed
            assert node.low <= expected <= node.high, seed
            assert expected % node.divisor == 0, seed
            known.append((node, expected))


@pytest.mark.parametrize("divisor", [1, 2, 3, 7, 57, 641, 2049, 2**30, 2**30 + 1, 2**31 - 1])
def test_division_by_a_multiplier_is_exact_to_the_end_of_the_range(divisor):
    multiplier, shift = division_magic(divisor)
    last = 2**31 // divisor * divisor
    assert multiplier < 2**32
    for x in (0, divisor - 1, divisor, last - 1, last, 2**31 - 1, 2**31):
        assert (x + (x * multiplier >> 32)) >> shift == x // divisor
