"""Finding the prompts that a file's code sends or builds, and naming them."""

# The nodes are given attributes that `ast` does not declare.
# mypy: disable-error-code="attr-defined, union-attr"

import ast
import contextlib
import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from gate.errors import InputError
from gate.suites.prompts.code.constants import Computed, NotConstant
from gate.suites.prompts.code.expressions import ADDING, Reader, Unreadable, is_template, options, returned
from gate.suites.prompts.code.scopes import (
    FUNCTIONS,
    Code,
    Node,
    ancestors,
    assigned,
    bindings,
    key_of,
    place,
)
from gate.suites.prompts.code.texts import Piece, Text, fill, variables
from gate.suites.readers.files import Files

_SENT_AS_WRITTEN = re.compile(r"system(_?[iI]nstruction)?|instructions|preamble")
_SYSTEM_KEY = re.compile(
    rf"{_SENT_AS_WRITTEN.pattern}|instruction|sys(tem)?_?([pP]rompt|[mM]essage)"
)
_USER_KEYS = ("messages", "input", "contents", "prompt", "user_prompt", "userPrompt")
_MESSAGE_CLASS = re.compile(r"(System|Human|User|AI|Assistant)(?:Chat)?Message(PromptTemplate)?")
_ROLES = {"human": "user", "ai": "assistant"}
_SYSTEM = ("system", "developer")
_WHOLE_NAME = re.compile(r"(?i)(prompt|instructions?|system_?message|(^|\.)(system|template))$")
_PROMPT_NAME =  re.compile(r"(?i)prompt|system|template|instruction|persona|^default$")


@dataclass
class CodePrompt:
    text: str | Text | Computed
    """A plain `str` may still have placeholders. It is Computed if there are several."""
    role: str | None = None
    messages: list[tuple[Any, str | Text]] = field(default_factory=list)
    """With the messages that are sent beside it, where all can be read."""
    unread: Computed | None = None
    """Another message with wording of its own, which `messages` lacks."""
    paths: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Message:
    role: str
    content: Node
    whole: Node
    is_template: bool = False
    is_option: bool = False
    """An argument such as `system=`, and not an item of a list."""


class Source:
    def __init__(self, path: str, files: Files) -> None:
        self._code = Code(files)
        self._module = self._code.module(path)
        self._messages = {n: found for n in self._module.nodes if (found := self._message(n))}
        self.names: dict[str, list[Node]] = defaultdict(list)
        for node in self._module.nodes:
            if _label(node):
                self.names[_full_name(node)].append(node)

    def read(self, key: str) -> CodePrompt | Computed | None:
        """The prompt, the place that keeps it from being read, or None if nothing has the name."""
        fitting = [name for name in self.names if name.endswith(f".{key}")]
        key = fitting[0] if len(fitting) == 1 and key not in self.names else key
        reader = Reader(self._code)
        try:
            found = self._read(key, reader)
        except NotConstant as error:
            return error.cause or place(self._module)
        except Unreadable as error:
            return error.at
        if isinstance(found, CodePrompt):
            return replace(found, paths=list(dict.fromkeys([self._module.path, *reader.paths])))
        return found if isinstance(found, Computed) else None

    def is_constant(self, key: str) -> bool:
        """Whether it is a plain value at the top of the file, and not a function or a request."""
        nodes = self.names.get(key, ())
        plain = [one.scope is self._module and not _is_function(one) for one in nodes]
        return any(plain) and not self._sends(key)

    def _sends(self, key: str) -> bool:
        return any(map(self._sent, self.names.get(key, ())))

    def _read(self, key: str, reader: Reader) -> Any:
        owner, _, last = key.rpartition(".")
        if not (nodes := self.names.get(key)):
            table = self._constant(owner, reader) if owner else None
            found = table.get(last) if isinstance(table, dict) else None
            return CodePrompt(found) if isinstance(found, str | Text) else found
        node = nodes[0]
        target = _target(node)
        if target and not isinstance(assigned(target), FUNCTIONS) and not self._sent(node):
            return self._variable(target, reader)
        if len(nodes) > 1 or (
            isinstance(target, ast.Name) and len(bindings(target)) > 1 and not self._sent(node)
        ):
            return place(nodes[-1])
        if sent := self._sent(node):
            return self._request(sent, reader)
        function = assigned(target) if target else node
        if not isinstance(function, FUNCTIONS):
            return place(node)
        return _prompt(reader.result(function, {}), returned(function)[0].value)

    def _constant(self, key: str, reader: Reader) -> Any:
        owner, _, last = key.rpartition(".")
        if key in self.names:
            target = _target(self.names[key][0])
            return reader.named(target) if target else None
        table = self._constant(owner, reader) if owner else None
        return table.get(last) if isinstance(table, dict) else None

    def _variable(self, target: Node, reader: Reader) -> Any:
        inner = assigned(target)
        for one in bindings(inner) if isinstance(inner, ast.Name) else ():
            if isinstance(one, FUNCTIONS):
                return self._read(_full_name(one), reader)
        value, uses = reader.named(target), _uses(target)
        sent = [one for one in self._messages.values() if one.content in uses]
        if target.scope is self._module and not sent:
            is_settled = not isinstance(value, Text) or value.is_template
            return _prompt(value, inner) if is_settled else place(target)
        for use in uses:
            is_filled = any(one.is_template and one.content is use for one in sent)
            if is_filled or (key_of(use.parent) == "format" and not getattr(value, "is_template", 0)):
                return CodePrompt(reader.template(use, {}), sent[0].role if sent else None)
        found = _prompt(value, inner)
        if sent and target.scope is not self._module:
            found.text = self._content(sent[0], reader)
        return replace(found, role=sent[0].role) if sent else found

    def _sent(self, node: Node) -> list[_Message]:
        """The system messages and the templates that are written inside it."""
        inside = [self._messages[one] for one in ast.walk(node) if one in self._messages]
        return [one for one in inside if one.role in _SYSTEM] or [
            one for one in inside if one.is_template
        ]

    def _request(self, sent: list[_Message], reader: Reader) -> CodePrompt:
        first = sent[0]
        own = [self._content(one, reader) for one in sent]
        if not any(fill(text).strip() for text in own):
            raise Unreadable(place(first.content))
        self._require_unchanged(sent)
        is_one = len({str(text) for text in own}) == 1
        found = CodePrompt(own[0] if is_one else place(sent[1].whole), first.role)
        listed: list[_Message] = []
        with contextlib.suppress(NotConstant, Unreadable):
            listed = self._beside(first)
            pairs = [(one.role, self._content(one, reader)) for one in listed]
            role, last = pairs[-1]
            if (is_one or set(sent) <= set(listed)) and (role != "user" or any(variables(last))):
                found.messages = pairs
        if not (is_one or found.messages):
            raise Unreadable(place(sent[1].whole))
        for other in [*listed, *self._near(first)]:
            is_read = other in sent or (found.messages and other in listed)
            if not is_read and self._has_words(other.content):
                found.unread = found.unread or place(other.content)
        return found

    def _content(self, message: _Message, reader: Reader) -> str | Text:
        if message.is_template:
            return reader.template(message.content, {})
        piece: Piece = reader.piece(message.content, {})
        may_be_filled = message.is_option and not _SENT_AS_WRITTEN.fullmatch(_key(message.whole))
        if isinstance(piece, str) and may_be_filled:
            return piece  # The framework that it is given to may fill its placeholders.
        return Text((piece,))

    def _require_unchanged(self, sent: list[_Message]) -> None:
        """Refuse a list whose first message is edited, or that gains another system message."""
        holders = [_target(one) for one in ancestors(sent[0].whole) if _target(one)]
        for use in _uses(holders[0], ast.expr_context) if holders else ():
            chain = [*itertools.takewhile(_is_member, ancestors(use.parent))]
            stores = [one for one in chain if isinstance(one.ctx, ast.Store)]
            if stores and key_of(chain[0]) in ("0", "content", _key(sent[0].whole) or None):
                raise Unreadable(place(use))
            adds = isinstance(use.parent, ast.AugAssign) or key_of(use.parent) in ADDING
            added = self._sent(use.parent.parent if chain else use.parent) if adds else []
            if set(added) - set(sent):
                raise Unreadable(place(use))

    def _beside(self, first: _Message) -> list[_Message]:
        """The messages of its request, in order. Earlier turns are left to the case."""
        if first.is_option:
            holder = first.whole.parent
            named = options(holder.parent if isinstance(holder, ast.keyword) else holder)
            rest = next((named[key] for key in _USER_KEYS if key in named), None)
            if rest and not isinstance(_definition(rest), ast.List):
                is_text = self._has_words(rest) and _key(rest) != "messages"
                return [first, *[_Message("user", rest, rest)] * is_text]
            items: list[Node] = [first, *(_definition(rest).elts if rest else ())]
        else:
            holder = next(
                (u.parent for u in _flows(first.whole) if isinstance(u.parent, ast.List)), None
            )
            items = holder.elts if holder else [first]
        found = []
        for item in items:
            message = item if item is first else self._messages.get(_definition(item))
            inner = [] if message else filter(None, map(self._messages.get, self._sources(item)))
            if any(self._has_words(one.content) for one in inner):
                raise Unreadable(place(item))
            found += [message] if message else []
        return found

    def _message(self, node: Node) -> _Message | None:
        """The message that a node writes, in any of the forms that SDKs take."""
        role: str | None = None
        content: Node = None
        named, fills = options(node), _in_template(node)
        match node:
            case (
                ast.Tuple(elts=[ast.Constant(value=str(role)), content])
                | ast.List(elts=[ast.Constant(value=str(role)), content])
            ):
                role = (
                    role
                    if isinstance(node.parent, ast.List) and not isinstance(content, ast.List)
                    else None
                )
                role = (
                    role
                    if fills or self._has_words(content, 3) or role in ("human", "user")
                    else None
                )
            case ast.Call(func=function, args=args) if not named.get("role"):
                kind = _MESSAGE_CLASS.fullmatch(
                    key_of(
                        function.value
                        if is_template(node) and isinstance(function, ast.Attribute)
                        else function
                    )
                )
                fills = is_template(node) and not any(
                    "ormat" in key and key.startswith("template") for key in named
                )
                role = (
                    kind[1].lower()
                    if kind and (fills or not kind[2])
                    else "user"
                    if fills
                    else None
                )
                content = named.get("content") or named.get("template") or next(iter(args), None)
            case ast.Dict() | ast.Call() if "role" in named and (
                self._module.is_python or isinstance(node, ast.Dict)
            ):
                role = (
                    str(getattr(named["role"], "value", ""))
                    if isinstance(named["role"], ast.Constant)
                    else key_of(named["role"]).lower()
                )
                content = named.get("content")
        if role and content and _ROLES.get(role, role) in (*_SYSTEM, "user", "assistant"):
            return _Message(_ROLES.get(role, role), _only_text(content), node, fills)
        return self._option(node)

    def _option(self, node: Node) -> _Message | None:
        if not _SYSTEM_KEY.fullmatch(_key(node)) or isinstance(node, FUNCTIONS):
            return None
        beside = options(
            node.parent.parent if isinstance(node.parent, ast.keyword) else node.parent
        )
        is_none = isinstance(node, ast.Constant) and not node.value
        if not is_none and ({"model", *_USER_KEYS} & {*beside} or self._has_words(node, 3)):
            return _Message("system", _only_text(node), node, is_option=True)
        return None

    def _sources(self, node: Node) -> list[Node]:
        with contextlib.suppress(InputError, ValueError):
            return [one for one, _ in Reader(self._code).sources(node, {}, set())]
        return []

    def _has_words(self, node: Node, least: int = 1) -> bool:
        own = [str(one.value) for one in self._sources(node) if isinstance(one, ast.Constant)]
        return (
            sum(
                len(re.findall(r"[a-zA-Z]+|[^\0-\u2dff]{2}|[^\W\d]+", text))
                for text in own
                if " " in text or not text.isascii()
            )
            >= least
        )

    def prompts(self) -> list[str]:
        """The names of what look like whole prompts, whether or not they can be read."""
        found: dict[str, list[Node]] = {}
        for message in self._messages.values():
            if name := self._name_of(message):
                others = self._near(message)
                with contextlib.suppress(Unreadable):
                    others += self._beside(message)
                found.setdefault(name, []).extend(one.content for one in [message, *others])
        sent = set(found)
        for name, (node, *_) in self.names.items():
            if not self._sent(node) and self._looks_like_prompt(name, node):
                found[name] = [_target(node) or node]
        parts = {name: {n for one in found[name] for n in self._sources(one)} for name in found}

        def is_part(name: str, whole: str) -> bool:
            is_inside = found[name][0] in parts[whole] or name.startswith(f"{whole}.")
            return name != whole and name not in sent and is_inside

        return [name for name in found if not any(is_part(name, other) for other in found)]

    def _name_of(self, message: _Message) -> str | None:
        """The function around it or, if that sends several, a name further in."""
        around = [one for one in ancestors(message.whole) if _label(one)]
        depth = next((i for i, one in enumerate(around) if _is_function(one)), len(around))
        names = [_full_name(one) for one in around[depth::-1] if message in self._sent(one)]
        if message.role not in _SYSTEM and self._sends_system(message):
            return None
        readable = (name for name in names if isinstance(self.read(name), CodePrompt))
        return next(readable, names[0] if names else None)

    def _sends_system(self, message: _Message) -> bool:
        lists = [use.parent for use in _flows(message.whole) if isinstance(use.parent, ast.List)]
        beside = [self._messages.get(_definition(item)) for one in lists for item in one.elts]
        return any(one and one.role in _SYSTEM for one in beside)

    def _near(self, first: _Message) -> list[_Message]:
        """The user messages of the same function that belong to no other system message."""
        own = [m for m in self._messages.values() if m.whole.scope is first.whole.scope]
        free = [m for m in own if m.role == "user" and not self._sends_system(m)]
        return [m for m in free if not m.is_template] + [
            m for m in own if m.role != "system" and m.whole.parent is first.whole.parent
        ]

    def _looks_like_prompt(self, name: str, node: Node) -> bool:
        root, is_named = _target(node) or node, _PROMPT_NAME.search(_label(node))
        if not (is_named or name.isupper()) or not self._has_words(root, 3):
            return False
        if isinstance(found := self.read(name), CodePrompt):
            return bool(is_named or re.match(r"\W*You(r| are)\b", str(found.text)))
        is_list = isinstance(getattr(node, "value", None), ast.List | ast.Dict)
        return bool(_WHOLE_NAME.search(name)) and not is_list and self._has_words(root, 8)

    def entry(self, key: str) -> str | None:
        """The Python function that an application's suite could call in place of this prompt."""
        node = next(iter(self.names.get(key.partition(".")[0], ())), None)
        is_callable = self._module.is_python and isinstance(node, FUNCTIONS) and node.args.args
        return _label(node) if is_callable and self._sent(node) else None


def _prompt(value: Any, expression: Node) -> CodePrompt:
    """A plain string may be filled in elsewhere, as a constant may. An f-string has been."""
    if not isinstance(value, str | Text) or not fill(value).strip():
        raise Unreadable(place(expression))
    is_filled = isinstance(expression, ast.JoinedStr) and expression.file.is_python
    label = next(filter(None, map(_label, ancestors(expression))), "")
    role = "system" if re.search("(?i)system|instruction", label) else None
    return CodePrompt(Text((value,)) if is_filled else value, role)


def _target(node: Node) -> Node:
    match node:
        case ast.Assign(targets=[one]) | ast.AnnAssign(target=one, value=ast.expr()):
            return one if isinstance(one, ast.Name | ast.Attribute) else None
    return None


def _is_function(node: Node) -> bool:
    return isinstance(getattr(node, "value", node), FUNCTIONS) 


def _key(node: Node) -> str:
    """The name that it has as an argument, or in a mapping."""
    if isinstance(node.parent, ast.Dict):
        return next((key for key, item in options(node.parent).items() if item is node), "")
    return node.parent.arg or "" if isinstance(node.parent, ast.keyword) else ""


def _label(node: Node) -> str:
    """What the node adds to the names of the things inside it, if anything."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name or _key(node) or _route(node.parent)
        case (
            ast.Expr(value=call)
            | ast.AsyncFor(iter=call)
            | ast.For(iter=call)
            | ast.withitem(context_expr=call)
        ) if isinstance(node.scope, ast.Module):
            call = call.value if isinstance(call, ast.Await) else call
            return (
                key_of(call.func) or "main"
                if isinstance(call, ast.Call) and not _route(call)
                else ""
            )
    return key_of(_target(node))


def _route(call: Node) -> str:
    """`post_api_chat`, for `app.post("/api/chat", handler)`."""
    match call:
        case ast.Call(args=[ast.Constant(value=str(route)), *_, ast.FunctionDef()]):
            return "_".join(re.findall(r"\w+", f"{key_of(call.func)} {route}"))
    return ""


def _full_name(node: Node) -> str:
    around = list(ancestors(node))
    if isinstance(_target(node), ast.Attribute):  # `self.prompt` belongs to the class.
        around = [one for one in around if not isinstance(one, FUNCTIONS)]
    return ".".join(filter(None, map(_label, reversed(around))))


def _is_member(node: Node) -> bool:
    return isinstance(node, ast.Attribute | ast.Subscript)


def _uses(target: Node, context: type = ast.Load) -> list[Node]:
    found = [n for n in target.file.mentions[key_of(target)] if isinstance(n.ctx, context)]
    return [
        n
        for n in found
        if type(n) is type(target) and (not isinstance(n, ast.Name) or target in bindings(n))
    ]


def _flows(node: Node) -> list[Node]:
    """The expression, and each use of the name that it is given."""
    target = _target(node.parent)
    return [node, *(_uses(target) if target and target is not node else ())]


def _definition(node: Node) -> Node:
    found = bindings(node) if isinstance(node, ast.Name) else []
    return len(found) == 1 and assigned(found[0]) or node


def _in_template(node: Node) -> bool:
    """Whether it is an item of a list that LangChain makes a template of."""
    if not isinstance(node, ast.Tuple | ast.List | ast.Dict):
        return False
    lists = [use.parent for use in _flows(node) if isinstance(use.parent, ast.List)]
    calls = [use.parent for one in lists for use in _flows(one)]
    calls = [call.parent if isinstance(call, ast.keyword) else call for call in calls]
    names = {key_of(call.func) for call in calls if isinstance(call, ast.Call)}
    return bool(names & {"from_messages", "fromMessages", "ChatPromptTemplate"})


def _only_text(node: Node) -> Node:
    """The text of content that is written as one block, such as `[{type: "text", text: ...}]`."""
    if isinstance(node, ast.List) and len(node.elts) == 1:
        return _only_text(node.elts[0])
    named = options(node) if isinstance(node, ast.Dict) else {}
    inner = named.get("text") or named.get("parts")
    return _only_text(inner) if inner else node
