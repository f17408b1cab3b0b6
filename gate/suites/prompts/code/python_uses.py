"""What a piece of Python may do to the names that it mentions."""

import ast
from collections.abc import Iterator

from gate.suites.prompts.code.constants import Access

_LOGGING_CALLS = ("debug", "info", "warning", "error", "print")
_READING_CALLS = ("bool", "dumps", "format", "isinstance", "join", "len", "repr", "str")
_COPYING_CALLS = ("dict", "enumerate", "frozenset", "list", "set", "sorted", "tuple", "zip")
_ENUMS = ("Enum", "Flag", "IntEnum", "IntFlag", "StrEnum")
_COPYING_METHODS = ("copy", "count", "index", "items", "keys", "values")
ANY_NAME = "*"

Parents = dict[ast.AST, ast.AST]


def last_name(node: ast.AST | None) -> str:
    """`b`, for `b` or `a.b`."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def find_parents(body: list[ast.stmt]) -> Parents:
    nodes = (node for statement in body for node in ast.walk(statement))
    return {child: node for node in nodes for child in ast.iter_child_nodes(node)}


def follow(node: ast.AST, parents: Parents) -> tuple[tuple[str | None, ...], Access]:
    """The keys that the code looks up in this value, and what it then does with the result."""
    keys: list[str | None] = []
    while True:
        match parent := parents.get(node):
            case ast.Subscript(ctx=ast.Load(), slice=ast.Slice()):
                return tuple(keys), Access.TAKES_ITEMS
            case ast.Subscript(ctx=ast.Load(), slice=key) if parent.value is node:
                keys.append(str(key.value) if isinstance(key, ast.Constant) else None)
                node = parent
            case ast.Attribute(attr="get"):
                keys.append(None)
                node = parents[parent]
            case _:
                return tuple(keys), _access(node, parent)


def _access(node: ast.AST, parent: ast.AST | None) -> Access:
    match parent:
        case ast.Compare() | ast.FormattedValue() | ast.If() | ast.Assert() | ast.UnaryOp():
            return Access.READS
        case ast.Call(func=function) if last_name(function) in _READING_CALLS + _LOGGING_CALLS:
            return Access.READS
        case ast.Call(func=ast.Name(id=name)) if name in _COPYING_CALLS:
            return Access.TAKES_ITEMS
        case ast.Call(func=function) if last_name(function) in _ENUMS:
            return Access.TAKES_ITEMS
        case ast.Attribute(attr=name) if name in _COPYING_METHODS:
            return Access.TAKES_ITEMS
        case ast.For() | ast.comprehension() | ast.Starred() | ast.BinOp() | ast.keyword(arg=None):
            return Access.TAKES_ITEMS
        case ast.Assign() | ast.AnnAssign() if node is not parent.value:
            return Access.READS
    return Access.MAY_CHANGE


def bound_names(statement: ast.AST) -> Iterator[str]:
    """The names that a statement may bind or delete in its own scope."""
    pending = [statement]
    while pending:
        node = pending.pop()
        inner = list(ast.iter_child_nodes(node))
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name
                inner = [child for child in inner if not isinstance(child, ast.stmt)]
            case ast.alias():
                yield node.asname or node.name.partition(".")[0]
            case (
                ast.Name(id=name, ctx=ast.Store() | ast.Del())
                | ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
                | ast.MatchStar(name=str(name))
                | ast.MatchMapping(rest=str(name))
            ):
                yield name
        pending += inner


def rebound_from_afar(parents: Parents) -> tuple[dict[str, int], dict[str, int]]:
    """The module's names, then the attributes, that code anywhere may rebind, with the line."""
    names: dict[str, int] = {}
    attributes: dict[str, int] = {}
    for node in parents:
        match node:
            case ast.Global():
                names |= dict.fromkeys(node.names, node.lineno)
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                attributes[node.attr] = node.lineno
            case ast.Call(func=ast.Name(id="setattr" | "delattr"), args=[_, name, *_]):
                key = str(name.value) if isinstance(name, ast.Constant) else ANY_NAME
                attributes[key] = node.lineno
            case ast.Call(func=ast.Name(id="globals" | "locals" | "vars"), args=[]):
                keys, access = follow(node, parents)
                if access is Access.MAY_CHANGE and not keys:
                    names[ANY_NAME] = node.lineno
            case ast.Call(func=ast.Name(id="exec")) | ast.Subscript(slice=ast.Name(id="__name__")):
                names[ANY_NAME] = node.lineno
    return names, attributes
