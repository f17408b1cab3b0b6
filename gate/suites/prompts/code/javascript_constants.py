"""Reading a string constant from JavaScript or TypeScript without running it.

It runs through `gate.sandbox`, since the parser is written in C.
"""

import itertools
from typing import Any

import tree_sitter_typescript as grammars
from tree_sitter import Language, Node, Parser

from gate.errors import InputError
from gate.suites.prompts.code import javascript_literals as literals
from gate.suites.prompts.code.constants import Computed, NotConstant, Use, Values
from gate.suites.prompts.code.javascript_uses import (
    ASSIGNMENTS,
    MEMBERS,
    NAMES,
    WRAPPERS,
    follow,
    is_target,
    mentions,
    parts,
    template_parts,
    text,
)

_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_TRIMS = {"trim": str.strip, "trimStart": str.lstrip, "trimEnd": str.rstrip}
_EXPORTS = ("exports", "module.exports")


def read_javascript(source: str, path: str) -> dict[str, Any]:
    """The value of each name that the file declares or exports."""
    return _Module(path).read(parts(parse(source, path)))


def parse(source: str, path: str) -> Node:
    # The TSX grammar reads JavaScript too. Only TypeScript's <Type>value needs the other one.
    typescript = path.lower().endswith("ts")
    grammar = grammars.language_typescript() if typescript else grammars.language_tsx()
    root = Parser(Language(grammar)).parse(source.encode()).root_node
    if broken := next((node for node in (root, *root.children) if node.is_error), None):
        line = broken.start_point[0] + 1
        raise InputError("cannot be parsed. Correct its syntax.", file=path, line=line)
    return root


class _Module:
    def __init__(self, path: str) -> None:
        self._path = path
        self._values = Values()
        self._names: dict[str, Any] = {}
        self._constants: set[str] = set()
        self._rebound: dict[str, Computed] = {}
        self._functions: dict[str, Node] = {}
        self._exported: dict[str, str] = {}
        self._unknowns = 0
        self._bind("exports", {})
        self._bind("module", {"exports": self._names["exports"]})

    def read(self, body: list[Node]) -> dict[str, Any]:
        body = [node.child_by_field_name("declaration") or node for node in body]
        # A function can be called above its declaration, so it counts from its first mention.
        self._functions = {_field(n, "name"): n for n in body if n.type in _FUNCTIONS}
        functions = {name: self._at(node) for name, node in self._functions.items()}
        for statement in body:
            if statement.type not in _FUNCTIONS:
                self._statement(statement)
        while self._functions:
            self._note_uses(self._functions.popitem()[1])
        names = functions | {name: self._look_up(name) for name in self._names}
        module = names.pop("module")
        del names["exports"]
        names |= {name: names[local] for name, local in self._exported.items() if local in names}
        exports = module.get("exports") if isinstance(module, dict) else module
        names |= exports if isinstance(exports, dict) else {"default": exports}
        return dict.fromkeys(names, self._rebound["eval"]) if "eval" in self._rebound else names

    def _statement(self, node: Node) -> None:
        inner = parts(node)
        match node.type:
            case "lexical_declaration" | "variable_declaration":
                for declarator in inner:
                    self._declare(declarator, constant=text(node.child(0)) == "const")
            case "export_statement" if value := node.child_by_field_name("value"):
                self._bind("default", self._read(value, node))
            case "export_statement" if [child.type for child in inner] == ["export_clause"]:
                for item in parts(inner[0]):
                    name = _field(item, "name")
                    self._exported[_field(item, "alias") or name] = name
            case "import_statement":
                self._names |= {text(name): self._at(node) for name in mentions(node)}
            case "expression_statement" if inner and inner[0].type in ASSIGNMENTS:
                self._assign(inner[0])
            case _:
                self._note_uses(node)

    def _declare(self, node: Node, *, constant: bool) -> None:
        target, value = node.children[0], node.child_by_field_name("value")
        if target.type == "identifier" and value:
            self._bind(text(target), self._read(value, node))
            if constant:
                self._constants.add(text(target))
        else:
            self._note_uses(node)
            self._names |= {text(name): self._at(node) for name in mentions(target)}

    def _assign(self, node: Node) -> None:
        target, value = parts(node)[0], parts(node)[-1]
        owner, operator = _field(target, "object"), _field(node, "operator") or "="
        if text(target) in self._names and operator in ("=", "+="):
            found = self._read(node if operator == "+=" else value, node)
            self._bind(text(target), found)
        elif operator == "=" and (owner in _EXPORTS or text(target) in _EXPORTS):
            found, table = self._read(value, value), self._evaluate(parts(target)[0])
            if isinstance(table, dict) and target.type == "member_expression":
                table[_field(target, "property")] = found
                for name in ("exports", "module"):
                    self._values.hold(name, self._names[name])
            else:
                self._note_uses(node)
        else:
            self._note_uses(node)

    def _read(self, value: Node, whole: Node) -> Any:
        unknowns = self._unknowns
        found = self._evaluate(value)
        if self._unknowns == unknowns and not whole.has_error:
            return found
        # Its other parts may have changed what it reads, so it is read again.
        self._note_uses(value)
        return self._at(whole) if whole.has_error else self._evaluate(value)

    def _bind(self, name: str, value: Any) -> None:
        self._names[name] = self._values.hold(name, value)

    def _look_up(self, name: str) -> Any:
        if name in self._functions:  # It is handed on, so it may be called from here on.
            self._note_uses(self._functions.pop(name))
        if name not in self._names:
            raise NotConstant
        rebound = None if name in self._constants else self._rebound.get(name)
        return rebound or self._names[name]

    def _note_uses(self, code: Node) -> None:
        pending = [code]
        while pending:
            for node in mentions(pending.pop()):
                name = text(node)
                if is_target(node) or name == "eval":
                    self._rebound[name] = self._at(node)
                self._values.use(name, Use(self._at(node), *follow(node)))
                if name in self._functions:
                    pending.append(self._functions.pop(name))

    def _at(self, node: Node) -> Computed:
        return Computed(self._path, node.start_point[0] + 1)

    def _evaluate(self, node: Node) -> Any:
        try:
            return self._value(node)
        except (NotConstant, RecursionError, ValueError, OverflowError) as error:
            self._unknowns += 1
            return getattr(error, "cause", None) or self._at(node)

    def _value(self, node: Node) -> Any:
        inner = parts(node)
        match node.type:
            case "string" | "template_string":
                return self._string(node, raw=False)
            case "number" | "true" | "false" | "null":
                return literals.scalar(text(node))
            case kind if kind in NAMES:
                return self._look_up(text(node))
            case kind if kind in WRAPPERS:
                return self._value(inner[-1 if kind == "type_assertion" else 0])
            case "array" | "object":
                return self._array(node) if node.type == "array" else self._object(node)
            case kind if kind in MEMBERS:
                return self._member(node)
            case "binary_expression" | "augmented_assignment_expression":
                sides = [self._value(side) for side in inner]
                if _field(node, "operator") in ("+", "+=") and str in map(type, sides):
                    return self._join("", sides)
                raise NotConstant(*sides)
            case "call_expression":
                return self._call(inner[0], inner[-1])
        raise NotConstant

    def _join(self, separator: Any, items: list[Any]) -> str:
        return literals.join_surrogates(self._values.join(separator, map(literals.as_text, items)))

    def _string(self, node: Node, *, raw: bool) -> str:
        written, inner = template_parts(node)
        texts = written if raw else map(literals.unescape, written)
        pairs = zip(texts, [*map(self._value, inner), ""], strict=True)
        return self._join("", [piece for pair in pairs for piece in pair])

    def _array(self, node: Node) -> list[Any]:
        items: list[Any] = []
        for part in parts(node):
            spread = self._value(parts(part)[0]) if part.type == "spread_element" else None
            if spread is not None and not isinstance(spread, list):
                raise NotConstant(spread)
            items += [self._evaluate(part)] if spread is None else spread
        kinds = [child.type for child in node.children if child.type != "comment"]
        if any(a in ("[", ",") and b == "," for a, b in itertools.pairwise(kinds)):
            raise NotConstant  # It has a hole, as in ["a", , "b"].
        return items

    def _object(self, node: Node) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for part in parts(node):
            key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
            if key.type in ("property_identifier", "shorthand_property_identifier"):
                name = text(key)
            else:
                name = self._evaluate(key if key.type in ("string", "number") else parts(key)[0])
            if part.type == "spread_element" and isinstance(name, dict):
                table |= name
            elif part.type != "spread_element" and isinstance(name, str | float):
                value = part.child_by_field_name("value") or part
                table[literals.as_text(name)] = self._evaluate(value)
            else:  # It may replace any earlier entry.
                self._unknowns += 1
                table = dict.fromkeys(table, self._at(part))
        return table

    def _member(self, node: Node) -> Any:
        owner = self._value(parts(node)[0])
        key = _field(node, "property") or literals.as_text(self._value(parts(node)[-1]))
        if isinstance(owner, list):
            owner = {str(index): item for index, item in enumerate(owner)}
        if isinstance(owner, dict) and isinstance(key, str) and key in owner:
            return owner[key]
        raise NotConstant(owner, key)

    def _call(self, function: Node, arguments: Node) -> Any:
        if arguments.type == "template_string":
            if text(function) != "String.raw":
                raise NotConstant
            return self._string(arguments, raw=True)
        args = [self._value(argument) for argument in parts(arguments)]
        if text(function) == "Object.freeze" and len(args) == 1:
            return args[0]
        method = _field(function, "property")
        owner = self._value(parts(function)[0]) if method else None
        if isinstance(owner, str) and method in _TRIMS and not args:
            return _TRIMS[method](owner, literals.WHITESPACE)
        if isinstance(owner, list) and method == "join" and len(args) <= 1:
            return self._join(args[0] if args else ",", owner)
        raise NotConstant(owner)


def _field(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))
