"""Recognising the messages that a file's code gives to a model."""

# The nodes are given attributes that `ast` does not declare.
# mypy: disable-error-code="attr-defined, union-attr"

import ast
import contextlib
import itertools
import re
from dataclasses import dataclass

from gate.errors import InputError
from gate.suites.prompts.code.expressions import Unreadable
from gate.suites.prompts.code.origins import (
    ADDING,
    Origins,
    count_words,
    is_template,
    options,
)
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
from gate.suites.readers.files import Files

SENT_AS_WRITTEN = re.compile(r"system(_?[iI]nstruction)?|instructions|preamble")
_SYSTEM_KEY = re.compile(
    rf"{SENT_AS_WRITTEN.pattern}|instruction|sys(tem)?_?([pP]rompt|[mM]essage)"
)
_USER_KEYS = ("messages", "input", "contents", "prompt", "user_prompt", "userPrompt")
_MESSAGE_CLASS = re.compile(r"(System|Human|User|AI|Assistant)(?:Chat)?Message(PromptTemplate)?")
_KEY = re.compile(r"[\w.-]*", re.ASCII)
_ROLES = {"human": "user", "ai": "assistant"}
SYSTEM = ("system", "developer")


@dataclass(frozen=True)
class Message:
    role: str
    content: Node
    whole: Node
    is_template: bool = False
    is_option: bool = False
    """An argument such as `system=`, and not an item of a list."""


class SentMessages:
    def __init__(self, path: str, files: Files) -> None:
        self._code = Code(files)
        self._module = self._code.module(path)
        self._messages = {n: found for n in self._module.nodes if (found := self._message(n))}

    def _sent(self, node: Node) -> list[Message]:
        """The system messages and the templates that are written inside it."""
        inside = [self._messages[one] for one in ast.walk(node) if one in self._messages]
        return [one for one in inside if one.role in SYSTEM] or [
            one for one in inside if one.is_template
        ]

    def _require_unchanged(self, sent: list[Message]) -> None:
        """Refuse a list whose first message is edited, or that gains another system message."""
        holders = [target_of(one) for one in ancestors(sent[0].whole) if target_of(one)]
        for use in uses_of(holders[0], ast.expr_context) if holders else ():
            chain = [*itertools.takewhile(_is_member, ancestors(use.parent))]
            stores = [one for one in chain if isinstance(one.ctx, ast.Store)]
            if stores and key_of(chain[0]) in ("0", "content", option_name(sent[0].whole) or None):
                raise Unreadable(place(use))
            adds = isinstance(use.parent, ast.AugAssign) or key_of(use.parent) in ADDING
            added = self._sent(use.parent.parent if chain else use.parent) if adds else []
            if set(added) - set(sent):
                raise Unreadable(place(use))

    def _require_whole(self, message: Message) -> None:
        """Refuse an argument to one of the file's own functions that words the prompt further."""
        call = next(
            (
                one
                for one in ancestors(message.whole)
                if isinstance(one, ast.Call) and one is not message.whole
            ),
            None,
        )
        named = message.is_option and call and isinstance(call.func, ast.Name)
        for found in bindings(call.func) if named else ():
            for inner in self._sent(assigned(found) or found):
                if inner is not message and self._has_words(inner.content, 2):
                    raise Unreadable(place(inner.content))

    def _beside(self, first: Message) -> list[Message]:
        """The messages of its request, in order. Earlier turns are left to the case."""
        if first.is_option:
            holder = first.whole.parent
            named = options(holder.parent if isinstance(holder, ast.keyword) else holder)
            rest = next((named[key] for key in _USER_KEYS if key in named), None)
            if rest and not isinstance(_definition(rest), ast.List):
                is_built = isinstance(_definition(rest), ast.JoinedStr) or self._has_words(rest)
                is_text = option_name(rest) != "messages" and is_built
                return [first, *[Message("user", rest, rest)] * is_text]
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

    def _message(self, node: Node) -> Message | None:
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
        if role and content and _ROLES.get(role, role) in (*SYSTEM, "user", "assistant"):
            return Message(_ROLES.get(role, role), _only_text(content), node, fills)
        return self._option(node)

    def _option(self, node: Node) -> Message | None:
        if not _SYSTEM_KEY.fullmatch(option_name(node)) or isinstance(node, FUNCTIONS):
            return None
        beside = options(
            node.parent.parent if isinstance(node.parent, ast.keyword) else node.parent
        )
        is_none = isinstance(node, ast.Constant) and not node.value
        if not is_none and ({"model", *_USER_KEYS} & {*beside} or self._has_words(node, 3)):
            return Message("system", _only_text(node), node, is_option=True)
        return None

    def _sources(self, node: Node) -> list[Node]:
        with contextlib.suppress(InputError, ValueError):
            return [one for one, _ in Origins(self._code).sources(node, {}, set())]
        return []

    def _has_words(self, node: Node, least: int = 1) -> bool:
        own = [one for one in self._sources(node) if isinstance(one, ast.Constant)]
        return count_words([one for one in own if not _KEY.fullmatch(str(one.value))]) >= least

    def _sends_system(self, message: Message) -> bool:
        lists = [use.parent for use in _flows(message.whole) if isinstance(use.parent, ast.List)]
        beside = [self._messages.get(_definition(item)) for one in lists for item in one.elts]
        return any(one and one.role in SYSTEM for one in beside)

    def _near(self, first: Message) -> list[Message]:
        """The user messages of the same function that belong to no other system message."""
        own = [m for m in self._messages.values() if m.whole.scope is first.whole.scope]
        free = [m for m in own if m.role == "user" and not self._sends_system(m)]
        return [m for m in free if not m.is_template] + [
            m for m in own if m.role != "system" and m.whole.parent is first.whole.parent
        ]


def target_of(node: Node) -> Node:
    match node:
        case ast.Assign(targets=[one]) | ast.AnnAssign(target=one, value=ast.expr()):
            return one if isinstance(one, ast.Name | ast.Attribute) else None
    return None


def option_name(node: Node) -> str:
    """The name that it has as an argument, or in a mapping."""
    if isinstance(node.parent, ast.Dict):
        return next((key for key, item in options(node.parent).items() if item is node), "")
    return node.parent.arg or "" if isinstance(node.parent, ast.keyword) else ""


def _is_member(node: Node) -> bool:
    return isinstance(node, ast.Attribute | ast.Subscript)


def uses_of(target: Node, context: type = ast.Load) -> list[Node]:
    found = [n for n in target.file.mentions[key_of(target)] if isinstance(n.ctx, context)]
    return [
        n
        for n in found
        if type(n) is type(target) and (not isinstance(n, ast.Name) or target in bindings(n))
    ]


def _flows(node: Node) -> list[Node]:
    """The expression, and each use of the name that it is given."""
    target = target_of(node.parent)
    return [node, *(uses_of(target) if target and target is not node else ())]


def _definition(node: Node) -> Node:
    found = bindings(node) if isinstance(node, ast.Name) else []
    return (len(found) == 1 and assigned(found[0])) or node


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
