"""Working out the text that an expression builds, from its source alone.

A name is followed only if it gets its value in one place, and is at most added to in that same
block. Any other value that is put into a text becomes a variable, unless it has wording of its own.
"""

# The nodes are given attributes that `ast` does not declare.
# mypy: disable-error-code="attr-defined, union-attr"

import ast
import contextlib
import inspect
import json
import re
import textwrap
from functools import partial
from typing import Any

from gate.suites.prompts.code import texts
from gate.suites.prompts.code.constants import Access, Computed, NotConstant, Use, Values
from gate.suites.prompts.code.javascript_literals import WHITESPACE, as_json, as_string
from gate.suites.prompts.code.origins import (
    MOST_STEPS,
    SELF,
    Arguments,
    Origins,
    is_template,
    library_name,
    options,
    returned,
)
from gate.suites.prompts.code.python_uses import ANY_NAME, follow
from gate.suites.prompts.code.scopes import (
    FUNCTIONS,
    Code,
    Node,
    ancestors,
    assigned,
    bindings,
    branch,
    key_of,
    place,
    position,
    written,
)
from gate.suites.prompts.code.texts import Piece, Text, Variable, build, concatenate, fill

_STRIPS = {"trim": "strip", "trimStart": "lstrip", "trimEnd": "rstrip"}
_VAGUE = (*SELF, "", "req", "request", "body", "args", "params", "state", "JSON", "json", "length")
_HARMLESS_DECORATORS = re.compile(r"(static|class)method|(cached_)?property|(lru_)?cache")


class Unreadable(Exception):
    """Wording that only running the code would settle. It cannot be left to a variable."""

    def __init__(self, at: Computed) -> None:
        self.at = at


class Reader(Origins):
    """Reads one prompt. `paths` are the files that it is built from."""

    def __init__(self, code: Code) -> None:
        super().__init__(code)
        self._steps = 0
        self._variables: dict[Any, Variable] = {}

    def value(self, node: Node, given: Arguments) -> Any:
        """Text, a number, a list or a mapping. Raises NotConstant for anything else."""
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise Unreadable(place(node))
        self.paths.append(node.file.path)
        try:
            found = self._value(node, given)
        except NotConstant as error:
            raise NotConstant(error.cause, place(node)) from None
        except (ValueError, KeyError, RecursionError):
            raise Unreadable(place(node)) from None
        if isinstance(found, Computed):
            raise NotConstant(found)
        self._steps += len(found) // 1000 if isinstance(found, str) else 0
        return found

    def piece(self, node: Node, given: Arguments, name: str = "", style: str = "") -> Piece:
        """What the expression adds to a text. `name` is the best one for a variable."""
        paths, known, is_python = len(self.paths), dict(self._variables), node.file.is_python
        try:
            found = self.value(node, given)
            if isinstance(found, str) and not style:
                return found
            if not isinstance(found, Text):
                json.dumps(found)  # Each of its items must be known.
                return style.format(found) if style else (str if is_python else as_string)(found)
            if not style and (fill(found) or not isinstance(node, ast.Name)):
                return found
        except (NotConstant, TypeError) as error:
            if self.has_wording(node, given):
                raise Unreadable(getattr(error, "cause", None) or place(node)) from None
        self.paths, self._variables = self.paths[:paths], known
        if isinstance(node, ast.Name) and len(own := bindings(node)) == 1 and own[0] in given:
            return self.piece(
                *given[own[0]],
                name or node.id * (not isinstance(given[own[0]][0], ast.Name)),
                style,
            )
        source = written(node)
        write: Any = as_json if "JSON.stringify" in source else str if is_python else as_string
        write = json.dumps if "json.dumps" in source else style.format if style else write
        shown = f"{source}{style[1:-1]}"
        key = shown, *(call for one, (call, _) in given.items() if isinstance(one, FUNCTIONS))
        return self._variable(key, name or _name(node), shown, write, styled="!" in style)

    def template(self, node: Node, given: Arguments) -> Text:
        """A text whose `{fields}` are filled later."""
        is_python = node.file.is_python
        field = partial(self._field, write=str if is_python else as_json)
        try:
            return Text((texts.with_fields(self._text(node, given), field),), is_template=True)
        except ValueError:
            raise Unreadable(place(node)) from None

    def _field(self, name: str, write: Any = str) -> Variable:
        return self._variable((name,), name, f"the template's {{{name}}}", write)

    def _variable(
        self, key: Any, name: str, code: str, write: Any, *, styled: bool = False
    ) -> Variable:
        taken = {variable.name for variable in self._variables.values()}
        names = (f"{name}_{n}" if n > 1 else name for n in range(1, len(taken) + 2))
        new = Variable(next(one for one in names if one not in taken), code, write, styled)
        return self._variables.setdefault(key, new)

    def _text(self, node: Node, given: Arguments) -> str | Text:
        if isinstance(found := self.value(node, given), str | Text):
            return found
        raise NotConstant(place(node))

    def _item(self, node: Node, given: Arguments) -> Any:
        try:
            return self.value(node, given)
        except (NotConstant, Unreadable) as error:
            return getattr(error, "cause", None) or place(node)

    def _value(self, node: Node, given: Arguments) -> Any:
        match node:
            case ast.Constant(value=str() | int() | float() | None as value):
                return value
            case ast.JoinedStr(values=parts):
                return build(concatenate, *(self.value(part, given) for part in parts))
            case ast.FormattedValue(value=inner):
                return self.piece(inner, given, style=_style(node))
            case ast.BinOp(op=ast.Add(), left=left, right=right) if self._is_text(node, given):
                return build(concatenate, self.piece(left, given), self.piece(right, given))
            case ast.Await(value=inner):
                return self.value(inner, given)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                if not any(isinstance(item, ast.Starred) for item in items):
                    found = [self._item(item, given) for item in items]
                    return tuple(found) if isinstance(node, ast.Tuple) else found
            case ast.Dict(keys=keys) if all(isinstance(key, ast.Constant) for key in keys):
                return {key: self._item(item, given) for key, item in options(node).items()}
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self._named(node, given)
            case ast.Call():
                return self._call(node, given)
        raise NotConstant

    def _is_text(self, node: Node, given: Arguments) -> bool:
        """Whether a sum joins texts, and does not add numbers."""
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return self._is_text(node.right, given) or self._is_text(node.left, given)
        return isinstance(node, ast.JoinedStr) or isinstance(self._item(node, given), str | Text)

    def named(self, target: Node) -> Any:
        """The value that an assignment's target has wherever it is used."""
        found = self.places(target) or [target]
        value = self.bound(found, None, {})
        return self._as_used(target, found[0], value)

    def _named(self, node: Node, given: Arguments) -> Any:
        if found := self.places(node):
            return self._as_used(node, found[0], self.bound(found, node, given))
        if isinstance(node, ast.Name):
            raise NotConstant
        owner = self.value(node.value, given)
        if isinstance(node, ast.Attribute) or not isinstance(owner, dict | list | tuple):
            raise NotConstant
        table = owner if isinstance(owner, dict) else {str(i): v for i, v in enumerate(owner)}
        return table.get(as_string(self.value(node.slice, given)), place(node))

    def bound(self, found: list[Node], use: Node, given: Arguments) -> Any:
        """The value that these places give to a name by the time of `use`, or else in the end."""
        first, *later = found
        module, block = first.file, branch(first)
        if module.rebound and first.scope is module:
            raise NotConstant(Computed(module.path, module.rebound))
        stars = (
            module.bindings.get(ANY_NAME, ()) if module.is_python and first.scope is module else ()
        )
        for other in [*later, *(star for star in stars if star.lineno > first.lineno)]:
            adds = isinstance(other.parent, ast.AugAssign) and isinstance(other.parent.op, ast.Add)
            is_local = not use or use.scope is other.scope or other.scope is module
            if not (adds and branch(other) == block and is_local) or use in ast.walk(other.parent):
                raise NotConstant(place(other))
            if use and use.scope is other.scope and position(use) < position(other):
                raise NotConstant(place(other))
        if use and block is not first.scope and block not in map(branch, ancestors(use)):
            raise NotConstant(place(first))
        if isinstance(first, ast.arg) and first in given and not later:
            return self.value(*given[first])
        if not (expression := assigned(first)) or _may_be_replaced(first, use):
            raise NotConstant(place(first))
        if not later:
            return self.value(expression, given)
        added = (self.piece(other.parent.value, given) for other in later)
        return build(concatenate, self._text(expression, given), *added)

    def _as_used(self, use: Node, first: Node, value: Any) -> Any:
        """A list or a mapping loses the items that any other mention of it may change."""
        if isinstance(value, list | dict | tuple):
            values, held = Values(), list(value) if isinstance(value, tuple) else value
            if isinstance(value, tuple) and all(isinstance(item, str) for item in value):
                return value
            values.hold("", held)
            for other in {*use.file.mentions[key_of(use)], *first.file.mentions[key_of(first)]}:
                same = not isinstance(other, ast.Name) or first in self.places(other)
                if same and other is not use and isinstance(other.ctx, ast.Load):
                    keys, access = follow(other, {one: one.parent for one in ancestors(other)})
                    if getattr(other.parent, "copies", False):
                        access = Access.TAKES_ITEMS
                    values.use("", Use(place(other), keys, access))
            return held or place(use)  # An empty one is there to be filled.
        return value

    def _call(self, node: Node, given: Arguments) -> Any:
        function, args, name = node.func, node.args, key_of(node.func)
        if is_template(node):
            named = options(node)
            style = named.get("template_format") or named.get("templateFormat")
            if style and self._item(style, given) != "f-string":
                raise Unreadable(place(node))
            return self.template(named.get("template") or [*args, function][0], given)
        library = library_name(function)
        if len(args) == 1 and library in ("textwrap.dedent", "inspect.cleandoc"):
            step = textwrap.dedent if library == "textwrap.dedent" else inspect.cleandoc
            return build(step, self._text(args[0], given))
        if len(args) == 1 and re.fullmatch(r"(ts-)?dedent\.(default|dedent|)|String.raw", library):
            return self._tagged(library, node, given)
        if library in ("json.dumps", "JSON.stringify"):
            return self._json(node, given)
        if len(found := self.places(function)) == 1:
            callee = found[0] if isinstance(found[0], FUNCTIONS) else assigned(found[0])
            if isinstance(callee, FUNCTIONS):
                return self.result(callee, given | _arguments(node, callee, given))
        if isinstance(function, ast.Attribute) and not hasattr(node, "tag"):
            return self._method(node, function.value, name, given)
        raise NotConstant

    def result(self, function: Node, given: Arguments) -> Any:
        """What a function returns, if it does so in one place and in no branch."""
        ends = returned(function)
        names = (key_of(getattr(one, "func", one)) for one in function.decorator_list)
        if len(ends) != 1 or branch(ends[0]) is not function or isinstance(ends[0], ast.Yield):
            raise NotConstant(*map(place, ends))
        if given and not all(map(_HARMLESS_DECORATORS.fullmatch, names)):
            raise NotConstant(place(function))
        return self.value(ends[0].value, given)

    def _json(self, node: Node, given: Arguments) -> str:
        args = [self.value(arg, given) for arg in node.args]
        named = {
            key: self.value(item, given)
            for key, item in options(node).items()
            if node.file.is_python
        }
        with contextlib.suppress(TypeError):
            match node.file.is_python, args:
                case True, [data] if named.get("indent") in (None, 1, 2, 4):
                    return json.dumps(data, **named)
                case False, ([data] | [data, None, 2 | 4]):
                    return as_json(data, *map(int, args[2:]))
        raise NotConstant

    def _tagged(self, library: str, node: Node, given: Arguments) -> str | Text:
        (inner,), is_tag = node.args, hasattr(node, "tag")
        if is_tag and isinstance(inner, ast.JoinedStr):
            parts, raw = [self.value(part, given) for part in inner.values], inner.written
            if library.startswith("ts-"):
                return texts.ts_dedent(parts[::2], parts[1::2])
            if library == "String.raw":
                parts[::2] = raw
                return build(concatenate, *parts)
            return texts.npm_dedent(raw, parts[1::2], is_tag=True)
        if library.startswith("ts-"):
            return build(lambda text: str(texts.ts_dedent([text], [])), self._text(inner, given))
        return texts.npm_dedent(["", ""], [self._text(inner, given)], is_tag=False)

    def _method(self, node: Node, owner: Node, name: str, given: Arguments) -> Any:
        args, is_python = node.args, node.file.is_python
        if name in (_STRIPS.values() if is_python else _STRIPS) and not args:
            strip, spaces = getattr(str, _STRIPS.get(name, name)), None if is_python else WHITESPACE
            return build(lambda text: strip(text, spaces), self.piece(owner, given))
        if name == "join" and len(args) == 1:
            separator, items = (owner, args[0]) if is_python else (args[0], owner)
            return build(texts.join, self._text(separator, given), *self._items(items, given))
        text = self._text(owner, given)
        if isinstance(text, Text) and text.is_template and name in ("format", "partial"):
            return text
        if name == "format" and is_python:
            named = {str(index): arg for index, arg in enumerate(args)} | options(node)
            return texts.with_fields(
                text,
                lambda key: (
                    self.piece(named[key], given, key * key.isidentifier())
                    if key in named or None not in named
                    else self._field(key)
                ),
            )
        if name in ("replace", "replaceAll") and len(args) == 2:
            step = texts.replace if is_python else texts.replace_in_javascript
            count = -1 if is_python or name == "replaceAll" else 1
            return build(
                partial(step, count), text, self._text(args[0], given), self.piece(args[1], given)
            )
        raise NotConstant

    def _items(self, node: Node, given: Arguments) -> list[Piece]:
        if isinstance(node, ast.List | ast.Tuple) and ast.Starred not in map(type, node.elts):
            return [self.piece(item, given) for item in node.elts]
        found = self.value(node, given)
        if isinstance(found, list | tuple) and all(isinstance(one, str | Text) for one in found):
            return list(found)
        raise NotConstant(*found if isinstance(found, list) else ())


def _may_be_replaced(target: Node, use: Node) -> bool:
    """A dataclass's field is only a default, and an enumeration's member is not its text."""
    owner, changed = target.scope, target.file.attributes
    if not isinstance(target, ast.Name):
        return key_of(target.value) not in SELF
    if not isinstance(owner, ast.ClassDef):
        return False
    is_special = bool(owner.decorator_list or owner.bases)
    is_field = (
        isinstance(target.parent, ast.AnnAssign) or key_of(getattr(use, "value", None)) not in SELF
    )
    return (bool(use) and is_special and is_field) or target.id in changed or ANY_NAME in changed


def _arguments(call: Node, function: Node, given: Arguments) -> Arguments:
    parameters = [*function.args.posonlyargs, *function.args.args]
    parameters = [one for one in parameters if one.arg not in SELF]
    plain = [] if any(isinstance(arg, ast.Starred) for arg in call.args) else call.args
    named = {one.arg: one.value for one in call.keywords}
    passed = dict(zip(parameters, plain, strict=False))
    passed |= {
        p: named[p.arg]
        for p in [*parameters, *getattr(function.args, "kwonlyargs", ())]
        if p.arg in named
    }
    return {function: (call, given)} | {one: (value, given) for one, value in passed.items()}


def _style(node: Node) -> str:
    """An f-string's conversion and format, as a template for `format`."""
    style = f"!{chr(node.conversion)}" if node.conversion > 0 else ""
    if spec := getattr(node, "format_spec", None):
        style += ":" + "".join(str(getattr(part, "value", "")) for part in spec.values)
    if not re.fullmatch(r"(![rsa])?(:[<>^+0]?\d{0,2},?(\.\d)?[dfs%]?|:%.*)?", style):
        raise ValueError(style)
    return style and f"{{{style}}}"


def _name(node: Node) -> str:
    """A variable's name: `user_name` for `user.name`, and `docs` for `render(docs)`."""

    def words(one: Node) -> list[str]:
        if isinstance(one, ast.Call):
            key = one.args[:1] if key_of(one.func) == "get" else []
            owner = words(getattr(one.func, "value", None))
            owner += [str(k.value) for k in key if isinstance(k, ast.Constant)]
            return owner or next(filter(None, map(words, one.args)), [key_of(one.func)])
        if isinstance(one, ast.Name | ast.Attribute | ast.Subscript):
            found = [*words(getattr(one, "value", None)), key_of(one)]
            return [word for word in found if word not in _VAGUE and word.isidentifier()]
        inner = ast.iter_child_nodes(one) if one else ()
        return next(filter(None, map(words, getattr(one, "generators", inner))), [])

    name = node.id if isinstance(node, ast.Name) else "_".join(words(node)[-2:])
    plain = (one.id for one in ast.walk(node) if isinstance(one, ast.Name))
    return re.sub(r"\W", "", name or next(plain, "")).strip("_") or "value"
