"""Evaluate a case's byte-count formula by walking its syntax tree."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from pykern.bench._errors import quote
from pykern.bench._inputs import DTYPES

MAX_FORMULA_LENGTH = 500

_ARITHMETIC: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
}

Scopes = Mapping[str, Mapping[str, Any]]


def evaluate(formula: str, shapes: Mapping[str, tuple[int, ...]], args: Mapping[str, Any]) -> float:
    """The formula's value; a ValueError says what is wrong with it."""
    if len(formula) > MAX_FORMULA_LENGTH:
        raise ValueError(f"has {len(formula)} characters; the limit is {MAX_FORMULA_LENGTH}")
    try:
        tree = ast.parse(" ".join(formula.split()), mode="eval")
        value = _number(tree.body, {"shapes": shapes, "args": args})
    except SyntaxError as error:
        raise ValueError(f"{quote(formula)} is not a formula: {error.msg}") from None
    except (ArithmeticError, RecursionError) as error:
        raise ValueError(f"{quote(formula)} cannot be computed: {error}") from None
    if not 0 <= value < math.inf:
        raise ValueError(f"{quote(formula)} gives {value}, which is not a count of bytes")
    return value


def _number(node: ast.expr, scopes: Scopes) -> float:
    value = _value(node, scopes)
    if type(value) not in (int, float):
        raise ValueError(f"{_text(node)} is {quote(value)}, not a number")
    # Floats keep every step quick, however large its result.
    return float(value)


def _shape(node: ast.expr, scopes: Scopes) -> tuple[int, ...]:
    value = _value(node, scopes)
    if not isinstance(value, tuple):
        raise ValueError(f"{_text(node)} is not a shape; write shapes.NAME")
    return value


def _value(node: ast.expr, scopes: Scopes) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), operand):
            return -_number(operand, scopes)
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            return _ARITHMETIC[type(op)](_number(left, scopes), _number(right, scopes))
        case ast.Attribute(ast.Name(scope), name) if scope in scopes:
            if name not in scopes[scope]:
                known = ", ".join(map(quote, scopes[scope])) or "nothing"
                raise ValueError(f"{scope}.{name} is not defined; {scope} has {known}")
            return scopes[scope][name]
        case ast.Subscript(owner, index):
            shape, axis = _shape(owner, scopes), _number(index, scopes)
            if axis not in range(-len(shape), len(shape)):
                raise ValueError(f"{_text(node)} is not an axis of {list(shape)}")
            return shape[int(axis)]
        case ast.Call(ast.Name("numel"), [argument], []):
            return math.prod(_shape(argument, scopes))
        case ast.Call(ast.Name("dtypeBytes"), [argument], []):
            dtype = _value(argument, scopes)
            if not isinstance(dtype, str) or dtype not in DTYPES:
                raise ValueError(f"{quote(dtype)} is not one of {', '.join(DTYPES)}")
            return DTYPES[dtype].itemsize
    raise ValueError(
        f"{_text(node)} is not allowed; a formula has numbers, + - * / // % **, "
        "args.NAME, shapes.NAME, numel() and dtypeBytes()"
    )


def _text(node: ast.expr) -> str:
    return quote(ast.unparse(node))
