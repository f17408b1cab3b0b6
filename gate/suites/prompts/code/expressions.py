"""Working out the text that an expression builds, from its source alone.

A name is followed through its assignments and the conditions around them. Any other value that is
put into a text becomes a variable, unless it has wording of its own.
"""

import ast
import contextlib
import inspect
import json
import re
import textwrap
from functools import partial
from typing import Any

from gate.suites.prompts.code import origins, texts
from gate.suites.prompts.code.constants import Computed, NotConstant, forget_changed
from gate.suites.prompts.code.javascript_literals import WHITESPACE, as_json, as_string
from gate.suites.prompts.code.origins import MOST_STEPS, SELF, Arguments, Origins, options
from gate.suites.prompts.code.python_uses import ANY_NAME
from gate.suites.prompts.code.scopes import (
    FUNCTIONS,
    Code,
    Node,
    ancestors,
    assigned,
    bindings,
    branch,
    is_condition,
    key_of,
    place,
    position,
    target_of,
    written,
)
from gate.suites.prompts.code.texts import Piece, Text, Variable, build, concatenate, fill

_STRIPS = {"trim": "strip", "trimStart": "lstrip", "trimEnd": "rstrip"}
_VAGUE = (*SELF, "", "req", "request", "body", "args", "params", "state", "JSON", "json", "length")
_CHOOSING = (ast.IfExp, ast.BoolOp, ast.Assign, ast.AnnAssign, ast.Return)
_MOST_CHOICES = 50
_PLAIN_CLASS = {"dataclass", "final", "unique", "StrEnum", "object"}
_HARMLESS_DECORATORS = re.compile(r"(static|class)method|(cached_)?property|(lru_)?cache")


class Unreadable(Exception):
    """Wording that only running the code would settle. It cannot be left to a variable."""

    def __init__(self, cause: Computed) -> None:
        self.cause = cause


class Reader(Origins):
    """Reads one prompt. `paths` are the files that it is built from."""

    def __init__(self, code: Code, *, is_plain: bool = False, follows_imports: bool = True) -> None:
        """`is_plain` keeps to constants, with no variables."""
        super().__init__(code, follows_imports=follows_imports)
        self._is_plain, self._steps = is_plain, 0
        self._needed: Node = None
        """The mention whose value is being worked out, leaving aside those that only store it."""
        self._variables: dict[Any, Variable] = {}
        self._constants: dict[Node, str] = {}

    def value(self, node: Node, given: Arguments) -> Any:
        """Text, a number, a list or a mapping. Raises NotConstant for anything else."""
        if node in self._constants:
            return self._constants[node]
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
        if isinstance(found, Computed) or (self._is_plain and isinstance(found, Text)):
            raise NotConstant(found, place(node))
        if isinstance(found, str):
            self._steps += len(found) // 1000
            if self._is_plain and not given:
                self._constants[node] = found
        return found

    def piece(self, node: Node, given: Arguments, name: str = "", style: str = "") -> Piece:
        """What the expression adds to a text. `name` is the best one for a variable."""
        paths, known, is_python = len(self.paths), dict(self._variables), node.file.is_python
        try:
            found = self.value(node, given)
            if isinstance(found, str) and not style:
                return found
            if type(found) is list and dict in map(type, found) and type(node.parent) in _CHOOSING:
                raise Unreadable(place(node))  # A message's parts, where another side is a text.
            if not isinstance(found, Text):
                json.dumps(found)  # Each of its items must be known.
                return style.format(found) if style else (str if is_python else as_string)(found)
            if not style and (fill(found) or not isinstance(node, ast.Name)):
                return found
        except (NotConstant, TypeError) as error:
            if self._is_plain or self.has_wording(node, given):
                raise Unreadable(getattr(error, "cause", None) or place(node)) from None
        self.paths, self._variables = self.paths[:paths], known
        if isinstance(node, ast.Name) and len(own := bindings(node)) == 1 and own[0] in given:
            inner, theirs = given[own[0]]
            return self.piece(inner, theirs, name or node.id * (type(inner) is not ast.Name), style)
        return self._left_to_case(node, given, name, style)

    def _left_to_case(self, node: Node, given: Arguments, name: str, style: str = "") -> Variable:
        source = written(node)
        is_python = node.file.is_python and not source.endswith(".lower()")  # `True`, or `true`.
        write: Any = as_json if "JSON.stringify" in source else str if is_python else as_string
        write = json.dumps if "json.dumps" in source else style.format if style else write
        shown = f"{source}{style[1:-1]}"
        key = shown, *(call for one, (call, _) in given.items() if isinstance(one, FUNCTIONS))
        return self._variable(key, name or _name(node), shown, write, styled="!" in style)

    def _either(self, test: Node, given: Arguments, yes: Node, no: Node) -> Piece:
        if test is yes and isinstance(yes, ast.Subscript) and self._is_table(yes.value, given):
            return self._looked_up(given, yes.value, yes.slice, no)
        return self._choice(test, given, self.piece(yes, given), self.piece(no, given))

    def _choice(self, test: Node, given: Arguments, yes: Piece, no: Piece) -> Piece:
        """A choice of wordings. Each case answers the test, unless the code does."""
        wanted: Any = None
        match test:
            case ast.UnaryOp(op=ast.Not(), operand=inner):
                return self._choice(inner, given, no, yes)
            case ast.Compare(left=left, ops=[ast.Eq()], comparators=[ast.Constant(str(one))]):
                test, wanted = left, one
        if not (fill(yes) + fill(no)).strip():
            raise NotConstant(place(test))
        if isinstance(known := self.item(test, given), str | int | float | None):
            return yes if (known if wanted is None else known == wanted) else no
        is_name = isinstance(test, ast.Name | ast.Attribute | ast.Subscript)
        asked = self.piece(test, given) if is_name and key_of(test) != "length" else None
        if not isinstance(asked, Variable):
            asked = self._left_to_case(test, given, "if_" * (wanted is None) + _name(test))
        note = "true or false" if wanted is None else f"compared with {wanted!r}"
        write, shown = partial(texts.holds, wanted), f"{asked.expression} ({note})"
        answer = Variable(asked.name, shown, write, writes_text_too=True)
        return Text((answer, yes, no), texts.choose)

    def _is_table(self, node: Node, given: Arguments) -> bool:
        """Whether it is a mapping of texts."""
        found = self.item(node, given) if isinstance(node, ast.Name) else None
        items = [*found.values()] if isinstance(found, dict) else []
        return 0 < len(items) <= _MOST_CHOICES and {*map(type, items)} <= {str, Text}

    def _looked_up(self, given: Arguments, owner: Node, key: Node, default: Node = None) -> Piece:
        """One of a mapping's texts. Each case gives the key, unless the code does."""
        table: dict[Any, Piece] = self.value(owner, given)
        asked = self.piece(key, given)
        found = self.piece(default, given) if default else ""
        if not isinstance(asked, Variable):
            return table.get(asked, found) if default and isinstance(asked, str) else table[asked]
        shown = f"{asked.expression} (one of {', '.join(table)})"
        for name, text in reversed(table.items()):
            write = partial(texts.holds, name, allowed=() if default else tuple(table))
            answer = Variable(asked.name, shown, write, writes_text_too=True)
            found = Text((answer, text, found), texts.choose)
        return found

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

    def item(self, node: Node, given: Arguments) -> Any:
        try:
            return self.value(node, given)
        except (NotConstant, Unreadable) as error:
            return error.cause or place(node)

    def _value(self, node: Node, given: Arguments) -> Any:
        match node:
            case ast.Constant(value=str() | int() | float() | None as value):
                return value
            case ast.JoinedStr(values=parts):
                return build(concatenate, *(self.value(part, given) for part in parts))
            case ast.FormattedValue(value=inner):
                return self.piece(inner, given, style=_style(node))
            case ast.BinOp(op=ast.Add()):
                return self._sum(node, given)
            case ast.IfExp(test, yes, no) | ast.BoolOp(ast.Or(), [test as yes, no]):
                return self._either(test, given, yes, no)
            case ast.Await(value=inner):
                return self.value(inner, given)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                found = [one for item in items for one in self._spread(item, given)]
                is_fixed = isinstance(node, ast.Tuple) and all(type(one) is str for one in found)
                return tuple(found) if is_fixed else found
            case ast.Dict():
                return self._mapping(node, given)
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self._named(node, given)
            case ast.Call():
                return self._call(node, given)
        raise NotConstant

    def _spread(self, node: Node, given: Arguments) -> Any:
        if not isinstance(node, ast.Starred):
            return [self.item(node, given)]
        if not isinstance(found := self.value(node.value, given), list | tuple):
            raise NotConstant
        return found

    def _mapping(self, node: Node, given: Arguments) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, item in zip(node.keys, node.values, strict=True):
            name = self.item(key or getattr(item, "value", item), given)
            if key and isinstance(name, str | int | float):
                table[as_string(name)] = self.item(item, given)
            else:  # Unless it is known, it may replace any earlier entry.
                table |= name if isinstance(name, dict) else dict.fromkeys(table, place(item))
        return table

    def _sum(self, node: Node, given: Arguments) -> str | Text:
        if self._is_plain and node.file.is_python:
            return build(concatenate, *(self._text(term, given) for term in _terms(node)))
        if not self._is_text(node, given):
            raise NotConstant
        return build(concatenate, self.piece(node.left, given), self.piece(node.right, given))

    def _is_text(self, node: Node, given: Arguments) -> bool:
        """Whether a sum joins texts, and does not add numbers."""
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return self._is_text(node.right, given) or self._is_text(node.left, given)
        return isinstance(node, ast.JoinedStr) or isinstance(self.item(node, given), str | Text)

    def named(self, target: Node, found: list[Node] | None = None) -> Any:
        """The value that an assignment's target has wherever it is used."""
        found = found or self.places(target) or [target]
        for part in self.built_from(found) if self._is_plain else ():
            self.item(part, {})  # From the top, or a long chain of names would recurse too deep.
        try:
            return self._as_used(target, found[0], self.bound(found, None, {}))
        except ValueError:  # `+=` has made it too long.
            raise Unreadable(place(found[-1])) from None

    def _named(self, node: Node, given: Arguments) -> Any:
        if found := self.places(node):
            outer = self._needed
            self._needed = outer if origins.holder_of(node)[0] else node
            try:
                return self._as_used(node, found[0], self.bound(found, node, given))
            finally:
                self._needed = outer
        if isinstance(node, ast.Name):
            raise NotConstant
        owner = self.value(node.value, given)
        if isinstance(node, ast.Attribute) or not isinstance(owner, dict | list | tuple):
            raise NotConstant
        if not isinstance(node.slice, ast.Constant) and self._is_table(node.value, given):
            return self._looked_up(given, node.value, node.slice)
        table = owner if isinstance(owner, dict) else {str(i): v for i, v in enumerate(owner)}
        return table.get(as_string(self.value(node.slice, given)), place(node))

    def bound(self, found: list[Node], use: Node, given: Arguments) -> Any:
        """The value that these places give to a name by the time of `use`, or else in the end."""
        first, around = found[0], list(ancestors(use))
        _require_settled(first, use)
        if found[1:]:
            return self._rebound(found, use, given)
        if use and branch(first) is not first.scope and branch(first) not in map(branch, around):
            raise NotConstant(place(first))
        if first in given:
            return self.value(*given[first])
        if not assigned(first):
            raise NotConstant(place(first))
        return self.value(assigned(first), given)

    def _rebound(self, found: list[Node], use: Node, given: Arguments) -> Any:
        """The text in a name that is set in several places, all in one block of statements."""
        first, home, around = found[0], found[0].scope, list(ancestors(use))
        for other in found[1:]:
            is_same = other.scope is home and getattr(other, "assigns", first.file.is_python)
            if not is_same or (use and home is not use.scope and isinstance(home, FUNCTIONS)):
                raise NotConstant(place(other))
        if use and use.scope is home:  # In `p = p.strip()`, the name still has its earlier value.
            before = [one for one in found if position(one) < position(use)]
            blocks = (one[0] for one in map(branch, around) if isinstance(one, tuple))
            if before != found and not all(map(is_condition, blocks)):
                raise NotConstant(place(found[-1]))
            found = [one for one in before if one.parent not in around]
        top = first.parent
        while is_condition(top.parent) and top.parent not in around:
            top = top.parent
        fields = (one for _, one in ast.iter_fields(top.parent) if isinstance(one, list))
        block = next((one for one in fields if top in one), [])
        is_inside = not any(map({*block}.isdisjoint, map(ancestors, found)))
        is_reached = not use or branch(top) is home or branch(top) in map(branch, around)
        value = self._after(block, found, None, given) if is_inside and is_reached else None
        if value is None or not (isinstance(value, str) or fill(value).strip()):
            raise NotConstant(place([first, *found][-1]))
        return value

    def _after(self, block: list[Node], found: list[Node], value: Any, given: Arguments) -> Any:
        """What a name holds once these statements have run. `found` are the places that set it."""
        first_in = {step: one for one in reversed(found) for step in ancestors(one)}
        for step in block:
            if not (inside := first_in.get(step)):
                continue
            if is_condition(step):
                sides = [self._after(one, found, value, given) for one in (step.body, step.orelse)]
                value = None if None in sides else self._choice(step.test, given, *sides)
            elif inside.parent is step and (new := assigned(inside)):
                value = self.piece(new, given) if written(new) else None
            elif isinstance(step, ast.ImportFrom):
                value = self.named(inside, self.through_imports([inside]))
            elif value is not None and isinstance(step, ast.AugAssign) and type(step.op) is ast.Add:
                value = build(concatenate, value, self.piece(step.value, given))
            else:
                raise NotConstant(place(inside))
        return value

    def _as_used(self, use: Node, first: Node, value: Any) -> Any:
        """A list or a mapping loses the items that any other mention of it may change."""
        if not isinstance(value, list | dict):
            return value
        for change in self.changes(use, first, self._needed):
            forget_changed(value, change)
        return value if value or self._is_plain else place(use)  # An empty one is to be filled.

    def _call(self, node: Node, given: Arguments) -> Any:
        function, args, name = node.func, node.args, key_of(node.func)
        if origins.is_template(node):
            named = options(node)
            style = named.get("template_format") or named.get("templateFormat")
            if style and self.item(style, given) != "f-string":
                raise Unreadable(place(node))
            return self.template(named.get("template") or [*args, function][0], given)
        library = origins.library_name(function)
        if len(args) == 1 and library in ("textwrap.dedent", "inspect.cleandoc"):
            step = textwrap.dedent if library == "textwrap.dedent" else inspect.cleandoc
            return build(step, self._text(args[0], given))
        if len(args) == 1 and re.fullmatch(r"(ts-)?dedent\.(default|dedent|)|String.raw", library):
            return self._tagged(library, node, given)
        if library in ("json.dumps", "JSON.stringify"):
            return self._json(node, given)
        if callee := self.callee(node):
            return self.result(callee, origins.arguments(node, callee, given))
        if isinstance(function, ast.Attribute) and not hasattr(node, "tag"):
            return self._method(node, function.value, name, given)
        raise NotConstant

    def result(self, function: Node, given: Arguments) -> Any:
        """What a function returns. Several returns are read only if they choose a wording."""
        ends = origins.returned(function)
        names = (key_of(getattr(one, "func", one)) for one in function.decorator_list)
        if given and not all(map(_HARMLESS_DECORATORS.fullmatch, names)):
            raise NotConstant(place(function))
        if len(ends) == 1 and branch(ends[0]) is function and type(ends[0]) is ast.Return:
            return self.value(ends[0].value, given)
        if not self.has_wording(function, given):
            raise NotConstant(*map(place, ends))
        return self._returned(function.body, ends, given)

    def _returned(self, block: list[Node], ends: list[Node], given: Arguments) -> Piece:
        for at, step in enumerate(block, 1):
            if isinstance(step, ast.Return) and step.value:
                return self.piece(step.value, given)
            if any(step in ancestors(end) for end in ends):
                if not is_condition(step):
                    break
                yes = self._returned(step.body + block[at:], ends, given)
                no = self._returned(step.orelse + block[at:], ends, given)
                return self._choice(step.test, given, yes, no)
        raise NotConstant(*map(place, ends[::-1]))

    def _json(self, node: Node, given: Arguments) -> str:
        args = [self.value(arg, given) for arg in node.args]
        named = {one.arg: self.value(one.value, given) for one in node.keywords}
        with contextlib.suppress(TypeError):
            match node.file.is_python, args:
                case True, [data] if named.get("indent") in (None, 1, 2, 4):
                    return json.dumps(data, **named)
                case False, ([data] | [data, None, 2 | 4]):
                    return as_json(data, *map(int, args[2:]))
        raise NotConstant

    def _tagged(self, library: str, node: Node, given: Arguments) -> str | Text:
        (inner,), is_tag = node.args, hasattr(node, "tag")
        if is_tag and hasattr(inner, "written"):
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
        if name in (_STRIPS.values() if is_python else _STRIPS) and len(args) <= is_python:
            chars = [self._text(arg, given) for arg in args] if is_python else [WHITESPACE]
            return build(getattr(str, _STRIPS.get(name, name)), self.piece(owner, given), *chars)
        if name == "join" and len(args) in (1, is_python):
            separator, items = (owner, *args) if is_python else (args and args[0], owner)
            between = self._text(separator, given) if separator else ","
            return build(texts.join, between, *self._items(items, given))
        if name == "get" and len(args) in (1, 2) and self._is_table(owner, given):
            return self._looked_up(given, owner, *args)
        known, text = set(self._variables), self._text(owner, given)
        if isinstance(text, Text) and text.is_template and name in ("format", "partial"):
            filled = {key: arg for key, arg in options(node).items() if (key,) in self._variables}
            fields = {self._variables[key,]: key for key in filled}
            for key in {(key,) for key in filled} - known:
                del self._variables[key]
            return texts.swap(text, {v: self.piece(filled[k], given, k) for v, k in fields.items()})
        if name == "format" and is_python:
            named = {str(index): arg for index, arg in enumerate(args)} | options(node)

            def field(key: str) -> Piece:
                if key not in named and None in named:
                    return self._field(key)
                return self.piece(named[key], given, key * key.isidentifier())

            return texts.with_fields(text, field)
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
        if isinstance(found, list | tuple) and {*map(type, found)} <= {str, float, Text}:
            return [as_string(one) if isinstance(one, float) else one for one in found]
        raise NotConstant(*found if isinstance(found, list) else ())


def _require_settled(first: Node, use: Node) -> None:
    """Refuse a name that something other than an assignment to it may replace."""
    module, owner = first.file, first.scope
    stars = module.bindings.get(ANY_NAME, ()) if module.is_python else ()
    lines = [module.rebound, *(star.lineno for star in stars if star.lineno > first.lineno)]
    if owner is module and any(lines):
        raise NotConstant(Computed(module.path, max(lines)))
    if isinstance(first, ast.Attribute | ast.Subscript) and key_of(first.value) not in SELF:
        raise NotConstant(place(first))
    if isinstance(owner, ast.ClassDef) and _may_be_replaced(first, use):
        raise NotConstant(place(first))


def _may_be_replaced(member: Node, use: Node) -> bool:
    """A dataclass's field is only a default, and an enumeration's member is not its text."""
    owner = member.scope
    if {key_of(member), ANY_NAME} & member.file.attributes:
        return True
    if key_of(getattr(use, "value", None)) in SELF:
        return isinstance(member.parent, ast.AnnAssign) and bool(
            owner.decorator_list or owner.bases
        )
    _require_settled(owner, None)
    makers = [*owner.decorator_list, *(owner.bases if hasattr(use, "value") else ())]
    makers += [one for one in getattr(owner, "keywords", ()) if one.arg == "metaclass"]
    return not {key_of(getattr(one, "func", one)) for one in makers} <= _PLAIN_CLASS


def _terms(node: Node) -> list[Node]:
    """Those of a sum, which may be too long to read by recursion."""
    terms = [node]
    while isinstance(terms[0], ast.BinOp) and isinstance(terms[0].op, ast.Add):
        terms[:1] = terms[0].left, terms[0].right
    return terms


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
            return owner or next(
                filter(None, map(words, one.args)), [*filter(None, [key_of(one.func)])]
            )
        if isinstance(one, ast.Name | ast.Attribute | ast.Subscript):
            found = [*words(getattr(one, "value", None)), key_of(one)]
            return [word for word in found if word not in _VAGUE and word.isidentifier()]
        loops = [loop.iter for loop in getattr(one, "generators", ())]
        return next(filter(None, map(words, loops or ast.iter_child_nodes(one))), []) if one else []

    name = node.id if isinstance(node, ast.Name) else "_".join(words(node)[-2:])
    if name == "input" and isinstance(node, ast.Call):  # Python's own says nothing of its value.
        name = next(filter(None, map(key_of, map(target_of, ancestors(node)))), name)
    plain = (one.id for one in ast.walk(node) if isinstance(one, ast.Name))
    return re.sub(r"\W", "", name or next(plain, "")).strip("_") or "value"
