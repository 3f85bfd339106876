"""Printing statements, with each pure node just before its first use."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from pykern.lower.passes.widths import lone_lanes
from pykern.lower.thread.ir import Block, Local, Node, Statement
from pykern.lower.wgsl.spelling import Spelling, identifier

_MAX_INLINE_LENGTH = 60
_ALWAYS_INLINE = frozenset({"const", "field", "lane", "member"})


@dataclass
class _Scope:
    is_loop: bool = False
    lines: list[str] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)


class Body:
    def __init__(self, spelling: Spelling, uses: Counter[Node]) -> None:
        self._spelling, self._uses = spelling, uses
        self._scopes = [_Scope()]
        # A node's text as an operand, and the depth of the deepest scope that the text relies on.
        self._printed: dict[Node, tuple[str, int]] = {}
        self._counts: Counter[str] = Counter()
        self._locals: dict[Local, str] = {}
        self._lone_lanes = lone_lanes(uses)

    def lines(self, body: Block) -> list[str]:
        self._block(body)
        declarations = []
        for local, name in self._locals.items():
            type = self._spelling.type(local.type)
            declarations.append(
                f"var {name}: {f'array<{type}, {local.size}>' if local.size else type};"
            )
        return [*declarations, *self._scopes[0].lines]

    def declare(self, node: Node, depth: int = 0) -> str:
        """Name a parameter or a loop's counter."""
        self._printed[node] = (self._new_name(node.name), depth)
        return self._printed[node][0]

    def _new_name(self, wanted: str | None) -> str:
        stem = identifier(wanted or "t", "")
        self._counts[stem] += 1
        return f"{stem}{self._counts[stem] - 1}"

    def _place(self, local: Local, slot: tuple[Node, ...]) -> str:
        if local not in self._locals:
            self._locals[local] = self._new_name(local.name)
        return self._locals[local] + "".join([f"[{self._text(index)}]" for index in slot])

    def _say(self, line: str) -> None:
        self._scopes[-1].lines.append(line)

    def _define(self, node: Node, text: str, depth: int) -> tuple[str, int]:
        name, scope = (
            self._new_name(node.name or ("loaded" if node.op == "fetch" else None)),
            self._scopes[depth],
        )
        scope.lines.append(f"let {name} = {text};")
        scope.nodes.append(node)
        self._printed[node] = (name, depth)
        return name, depth

    def _text(self, node: Node) -> str:
        return self._operand(node)[0]

    def _operand(self, node: Node, is_forced: bool = False) -> tuple[str, int]:
        if printed := self._printed.get(node):
            return printed
        if node.op == "assume":
            return self._operand(node.args[0], is_forced or self._uses[node] > 1)
        if node.op == "lane" and node.args[0] in self._lone_lanes:
            (memory, width), (index, depth) = node.args[0].attr, self._operand(node.args[0].args[0])
            return self._hoist(node, self._spelling.word(memory, index, width, node.attr), depth)
        operands = [self._operand(arg) for arg in node.args]
        text, is_infix = self._spelling.node(node, [text for text, _ in operands])
        depth = max([depth for _, depth in operands], default=0)
        is_kept = is_forced or node.name or node.op == "fetch" or self._uses[node] > 1
        if node.op in _ALWAYS_INLINE or not (is_kept or len(text) > _MAX_INLINE_LENGTH):
            return f"({text})" if is_infix else text, depth
        return self._hoist(node, text, depth)

    def _hoist(self, node: Node, text: str, needed: int) -> tuple[str, int]:
        """Define the node outside as many loops as its operands allow, but not outside a branch."""
        depth = len(self._scopes) - 1
        while depth > needed and self._scopes[depth].is_loop:
            depth -= 1
        return self._define(node, text, depth)

    def _block(self, block: Block) -> None:
        for statement in block:
            self._statement(statement)
            if statement.op in ("break", "continue", "return"):
                return

    def _inner(self, block: Block, is_loop: bool = False) -> list[str]:
        scope = _Scope(is_loop)
        self._scopes.append(scope)
        self._block(block)
        self._scopes.pop()
        for node in scope.nodes:
            del self._printed[node]
        return [f"  {line}" for line in scope.lines]

    def _statement(self, statement: Statement) -> None:
        op, nodes, attr = statement.op, statement.nodes, statement.attr
        lines = self._scopes[-1].lines
        match op:
            case "let":
                self._pinned(nodes[0])
            case "compute":
                for node in nodes:
                    if node in self._uses:
                        self._operand(self._lone_lanes.get(node, node), is_forced=True)
            case "assign":
                self._say(f"{self._place(attr, nodes[1:])} = {self._text(nodes[0])};")
            case "write":
                self._write(statement)
            case "if":
                self._branch(statement)
            case "loop":
                lines += ["loop {", *self._inner(statement.blocks[0], True), "}"]
            case "for":
                name = self.declare(nodes[0], len(self._scopes))
                heading = f"for (var {name} = 0; {name} < {attr}; {name}++) {{"
                lines += [heading, *self._inner(statement.blocks[0], True), "}"]
            case "scope":
                lines += ["switch 0 { default {", *self._inner(statement.blocks[0]), "} }"]
            case "barrier":
                self._say(f"{attr}Barrier();")
            case "return":
                self._say(f"return {self._text(nodes[0])};" if nodes else "return;")
            case "break" | "continue":
                self._say(f"{op};")
            case _:
                for block in statement.blocks:
                    self._block(block)

    def _pinned(self, node: Node) -> None:
        if node.op == "read":
            text = self._place(node.attr, node.args)
        elif node.op == "agree":
            self._say(f"if thread == 0u {{ agreed = u32({self._text(node.args[0])}); }}")
            text = "workgroupUniformLoad(&agreed) != 0u"
        else:
            text = self._spelling.node(node, [self._text(arg) for arg in node.args])[0]
        if node.op == "atomic" and self._uses[node] == 1:
            self._say(f"{text};")
        else:
            self._define(node, text, len(self._scopes) - 1)

    def _branch(self, statement: Statement) -> None:
        condition = self._text(statement.nodes[0])
        taken, otherwise = [self._inner(block) for block in statement.blocks]
        if not taken:
            condition, taken, otherwise = f"!{condition}", otherwise, []
        tail = ["} else {", *otherwise] if otherwise else []
        self._scopes[-1].lines += [f"if {condition} {{", *taken, *tail, "}"]

    def _write(self, statement: Statement) -> None:
        memory, (index, *words) = statement.attr, [self._text(node) for node in statement.nodes]
        own, parts = memory.width, len(words) // memory.width
        for part in range(parts):
            place = self._spelling.vector(
                memory, f"{index} * {parts} + {part}" if parts > 1 else index
            )
            value = ", ".join(words[part * own : (part + 1) * own])
            value = f"vec{own}({value})" if own > 1 else value
            self._say(
                f"atomicStore(&{place}, {value});" if memory.is_atomic else f"{place} = {value};"
            )
