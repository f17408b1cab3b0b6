"""Following a value back to the code that it comes from, across imports."""

# The nodes are given attributes that `ast` does not declare.
# mypy: disable-error-code="attr-defined, union-attr"

import ast
import re
from collections.abc import Iterator
from typing import Any

from gate.suites.prompts.code.python_uses import ANY_NAME
from gate.suites.prompts.code.scopes import (
    Code,
    Node,
    ancestors,
    assigned,
    bindings,
    key_of,
)

Arguments = dict[Node, tuple[Node, Any]]
"""For each parameter of a call that is followed, the caller's expression and own arguments."""
ADDING = ("append", "extend", "insert", "push", "unshift")
SELF = ("self", "cls", "this")
_PASSING_ON = re.compile(
    r"join|dumps|stringify|format|dedent|cleandoc|replace(All)?|get|str|map|concat|from_?[tT]emplate"
)
_BUILDING = (ast.JoinedStr, ast.BinOp, ast.Assign, ast.AugAssign)
MOST_STEPS = 50_000


def is_template(node: Node) -> bool:
    """Whether it makes one of LangChain's templates from a single text."""
    return isinstance(node, ast.Call) and bool(
        key_of(node.func) == "PromptTemplate"
        or key_of(node.func) in ("from_template", "fromTemplate")
    )


def options(node: Node) -> dict[str, Node]:
    """A mapping's entries, or the named arguments of a call in either language."""
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {str(key.value): item for key, item in pairs if isinstance(key, ast.Constant)}
    if isinstance(node, ast.Call) and not node.file.is_python:
        return options(node.args[0]) if node.args and isinstance(node.args[0], ast.Dict) else {}
    return {one.arg: one.value for one in getattr(node, "keywords", ())}


def returned(function: Node) -> list[Node]:
    found: list[Node] = [n for n in ast.walk(function) if isinstance(n, ast.Return | ast.Yield)]
    return [node for node in found if node.scope is function and node.value]


class Origins:
    def __init__(self, code: Code) -> None:
        self._code = code
        self.paths: list[str] = []

    def places(self, node: Node, depth: int = 20) -> list[Node]:
        """Each place that gives a value to a name, or to a member of a class or a module."""
        name = key_of(node)
        if isinstance(node, ast.Name):
            return self._through_imports(bindings(node), depth)
        if not (isinstance(node, ast.Attribute | ast.Subscript) and name):
            return []
        owners = self.places(node.value, depth)
        if isinstance(node.value, ast.Name) and node.value.id in SELF:
            owners = [one for one in ancestors(node) if isinstance(one, ast.ClassDef)][:1]
        module = node.file
        stores = [n for n in module.mentions[name] if not isinstance(n.ctx, ast.Load)]
        stores = [n for n in stores if not isinstance(n, ast.Name)]
        match owners:
            case [ast.Module() as owner]:
                return self._exported(owner, name, depth) + stores
            case [ast.ClassDef() as owner]:
                return _class_members(owner, name) + stores
        return []

    def _exported(self, module: Node, name: str, depth: int) -> list[Node]:
        if name in module.bindings or not depth:
            return self._through_imports(module.bindings.get(name, []), depth)
        others = filter(None, map(self._code.imported, module.bindings.get(ANY_NAME, ())))
        self.paths.append(module.path)
        return [one for other, _ in others for one in self._exported(other, name, depth // 2)]

    def _through_imports(self, found: list[Node], depth: int) -> list[Node]:
        if not (len(found) == 1 and isinstance(found[0], ast.alias) and depth):
            return found
        if not (source := self._code.imported(found[0])):
            return found
        module, name = source
        self.paths += [found[0].file.path, module.path]
        if not name and module.path.endswith(".json"):
            name = "default"
        return (self._exported(module, name, depth - 1) if name else [module]) or found

    def has_wording(self, node: Node, given: Arguments) -> bool:
        """Whether an edit to the code could change its words. Data may have a short fallback."""
        paths = len(self.paths)
        ends = [one for one, is_end in self.sources(node, given, set()) if is_end]
        del self.paths[paths:]
        own = [one for one in ends if isinstance(one, ast.Constant)]
        built = [one for one in own if isinstance(one.parent, _BUILDING)]
        if count_words(own) >= (2 if len(own) == len(ends) else 16):
            return True
        return count_words([one for one in built if one.scope is node.scope]) >= 6

    def sources(self, node: Node, given: Arguments, seen: set[Node]) -> Iterator[tuple[Node, bool]]:
        """The code that its value may come from, and whether the trail ends there."""
        pending = [node]
        while pending and len(seen) < MOST_STEPS:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                pending += (inner := [one for one in self._inputs(node, given) if one])
                yield node, not inner and not isinstance(node, ast.List | ast.Dict)

    def _inputs(self, node: Node, given: Arguments) -> list[Node]:
        match node:
            case ast.arg() if node in given:
                return [given[node][0]]
            case ast.arg() if key_of(getattr(node.scope.parent, "func", None)) == "map":
                return [node.scope.parent.func.value]
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                own: Node = node
                uses = [
                    one.parent for one in own.file.mentions[key_of(node)] if one.scope is own.scope
                ]
                calls = [one.parent for one in uses if key_of(one) in ADDING]
                added = [arg for call in calls for arg in getattr(call, "args", ())]
                return [
                    getattr(own.parent, "value", None) or getattr(own.parent, "iter", None),
                    *added,
                ]
            case ast.Name() | ast.Attribute() | ast.Subscript():
                owner, key = getattr(node, "value", None), key_of(node)
                tables = [options(assigned(one)) for one in self.places(owner)] if owner else []
                return self.places(node) or [one[key] for one in tables if key in one] or [owner]
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return [end.value for end in returned(node)]
            case ast.Call(func=function, args=args):
                if (
                    hasattr(node, "tag")
                    or _PASSING_ON.fullmatch(key_of(function))
                    or is_template(node)
                ):
                    owner = None if library_name(function) else getattr(function, "value", None)
                    return [owner, *args[key_of(function) == "get" :], *options(node).values()]
                return [function]
            case ast.IfExp():
                return [node.body, node.orelse]
            case ast.ListComp() | ast.GeneratorExp():
                return [node.elt]
            case ast.BinOp():
                return [node.left, node.right]
            case ast.FormattedValue() | ast.Starred() | ast.Await():
                return [node.value]
        return [*getattr(node, "values", ()), *getattr(node, "elts", ())]


def _class_members(owner: Node, name: str) -> list[Node]:
    """With those of any class in the file that may override it."""
    classes = (n for n in owner.file.nodes if isinstance(n, ast.ClassDef) and n.bases)
    heirs = [one for one in classes if owner.name in map(key_of, ast.walk(one.bases[0]))]
    return [one for scope in (owner, *heirs) for one in scope.bindings.get(name, ())]


def library_name(function: Node) -> str:
    """The full name of a function from outside the file, such as `textwrap.dedent`."""
    if isinstance(function, ast.Attribute):
        owner = library_name(function.value)
        return owner and f"{owner.removesuffix('.default').rstrip('.')}.{function.attr}"
    found = bindings(function) if isinstance(function, ast.Name) else [None]
    if len(found) == 1 and isinstance(found[0], ast.alias):
        package = getattr(found[0].parent, "module", None)
        return f"{package}.{found[0].name}" if package else found[0].name
    return function.id if not found and function.id in ("String", "JSON") else ""


def count_words(constants: list[Node]) -> int:
    """Some languages have no spaces, so a long run of their letters counts as several words."""
    text = " ".join(one.value for one in constants if isinstance(one.value, str))
    return len(re.findall(r"[\u0e00-\u0eff\u2e80-\u9fff]{1,2}|[^\W\d]\w+", text))
