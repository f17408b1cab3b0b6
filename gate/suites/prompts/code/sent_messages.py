"""Recognising the messages that a file's code gives to a model."""

import ast
import contextlib
import itertools
import re
from dataclasses import dataclass, field, replace
from functools import cache

from gate.errors import InputError
from gate.suites.prompts.code import origins, scopes
from gate.suites.prompts.code.expressions import Unreadable
from gate.suites.prompts.code.origins import (
    Arguments,
    is_template,
    option_name,
    options,
    options_around,
)
from gate.suites.prompts.code.scopes import (
    Code,
    Node,
    ancestors,
    branch,
    key_of,
    place,
    position,
    target_of,
)
from gate.suites.prompts.code.texts import INPUT_NAME
from gate.suites.readers.files import Files

SENT_AS_WRITTEN = re.compile(r"system(_?[iI]nstruction)?|instructions|preamble")
SYSTEM_KEY = re.compile(rf"{SENT_AS_WRITTEN.pattern}|instruction|sys(tem)?_?(?i:prompts?|message)")
_SYSTEM_OR_MODEL = re.compile(f"model|{SYSTEM_KEY.pattern}")
USER_KEYS = ("messages", "input", "contents", "prompt", "user_prompt", "userPrompt", "user")
USER_CALL = re.compile(r"(?i)generate_?content(_async|_?stream)?|send_?message(_?stream)?")
_ASKS = re.compile(rf"{USER_CALL.pattern}|run(_sync|_stream(ed)?)?|generate|stream|a?invoke")
_MESSAGE_CLASS = re.compile(r"(System|Human|User|AI|Assistant)(?:Chat)?Message(PromptTemplate)?")
_KEY = re.compile(r"[\w.-]*|\{\w+\}", re.ASCII)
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
    given: Arguments = field(default_factory=dict, compare=False)
    """The arguments of the helper that it is written in."""


class SentMessages:
    def __init__(self, path: str, files: Files) -> None:
        self._code = Code(files)
        self._module = self._code.module(path)
        self._message = cache(self._recognise)

    def _inside(self, node: Node) -> list[Message]:
        nodes = (one for one in ast.walk(node) if hasattr(one, "parent"))
        return sorted(filter(None, map(self._message, nodes)), key=lambda m: position(m.whole))

    def _sent(self, node: Node, least: int = 2, given: Arguments | None = None) -> list[Message]:
        """Its system messages or, with none, its worded ones. Those of a helper that it calls
        count too, if it gives the helper at least this many words for them."""
        given = given or {}
        own = [replace(one, given=given) for one in self._inside(node) if one.role != "assistant"]
        own = [m for m in own if m.role in SYSTEM or m.is_template or self._opens(m)]
        depth = sum(isinstance(one, scopes.FUNCTIONS) for one in given)
        for call in (one for one in ast.walk(node) if isinstance(one, ast.Call) and depth < 2):
            args = [*call.args, *options(call).values()]
            passed = [one for arg in args for one in self._sources(arg, given)]
            if words_in(passed) >= least and (helper := self._helper(call, given)):
                theirs = self._sent(helper, least, origins.arguments(call, helper, given))
                if any(self._words(m) - self._words(m, {}) >= least for m in theirs):
                    own = [m for m in own if not (m.is_option and m.whole in passed)] + theirs
                elif any(m.whole in passed for m in own):
                    own += [m for m in theirs if m.role in SYSTEM and self._words(m)]
        systems = [one for one in own if one.role in SYSTEM]
        return (
            [one for one in systems if not origins.is_positional(one.whole) or not one.is_option]
            or systems
            or own
        )

    def _opens(self, message: Message) -> bool:
        """Whether a user's message is a prompt, and not a bare input or a later turn."""
        whole = message.whole
        is_added = key_of(getattr(whole.parent, "func", None)) in origins.ADDING
        is_later = is_added and branch(whole) is not whole.scope
        return self._words(message) > 3 and not is_later and not _is_asked(whole)

    def _passed_with(self, target: Node) -> list[Node]:
        """The worded arguments of the calls that this name is given to."""
        calls = [use.parent for use in uses_of(target) if isinstance(use.parent, ast.Call)]
        args = (one for call in calls for one in call.args if key_of(one) != key_of(target))
        return [one for one in args if self._has_words(one, 4)]

    def _helper(self, call: Node, given: Arguments) -> Node:
        with contextlib.suppress(InputError):
            found = origins.Origins(self._code).callee(call)
            return None if found in given or found in ancestors(call) else found
        return None

    def _require_unchanged(self, sent: list[Message]) -> None:
        """Refuse a request whose first message is edited, or that gains another system prompt."""
        first = sent[0].whole
        holder = next(filter(None, map(target_of, ancestors(first))), None)
        for use in uses_of(holder, ast.expr_context) if holder else ():
            chain = [*itertools.takewhile(_is_member, ancestors(use.parent))]
            stores = any(isinstance(one.ctx, ast.Store) for one in chain)
            edits = stores and key_of(chain[0]) in ("0", "content", option_name(first) or None)
            decorates = use.parent in getattr(use.parent.parent, "decorator_list", ())
            if edits or (decorates and SYSTEM_KEY.fullmatch(key_of(use.parent))):
                raise Unreadable(place(use))
            adds = isinstance(use.parent, ast.AugAssign) or key_of(use.parent) in origins.ADDING
            added = self._inside(use.parent.parent if chain else use.parent) if adds else []
            if any(one.role in SYSTEM and one not in sent for one in added):
                raise Unreadable(place(use))

    def _beside(self, first: Message) -> list[Message]:
        """The messages of its request, in order. Earlier turns are left to the case."""
        found, blocks = [], [branch(one) for one in ancestors(first.whole)]
        for item in request_items(first):
            message = self._message(item)
            is_certain = branch(item) in (item.file, *blocks)
            inner = filter(None, map(self._message, self._sources(item, first.given)))
            if message and (is_certain or _is_asked(item)):
                found.append(replace(message, given=first.given))
            elif any(map(self._words, inner)) or "Template" in key_of(getattr(item, "func", None)):
                raise Unreadable(place(item))
        return found

    def _left_out(self, first: Message, held: list[Message]) -> list[Node]:
        """All the code, known as a message or not, that may be sent with those that are held."""
        items = request_items(first)
        found = items + [one.whole for one in self._near(first)]
        for target in (name for one in lists_of(first.whole) if (name := target_of(one.parent))):
            changes = [use.parent for use in uses_of(target, ast.Store) if use is not target]
            found += [one for one in changes if isinstance(one, ast.AugAssign | ast.Assign)]
            uses = [use.parent for use in uses_of(target)]
            found += [one.parent for one in uses if key_of(one) in ("insert", "unshift", "splice")]
        for one in self._inside(self._module) if len(items) == 1 else ():
            is_other_half = (one.role in SYSTEM) != (first.role in SYSTEM) and self._words(one)
            if is_other_half and not any(m.role in SYSTEM for m in self._with(one) if m != one):
                found += [one.whole] * (one.role == "user" or len(request_items(one)) == 1)
        found = [one for one in found if one not in [m.whole for m in held]]
        for one in list(filter(None, map(self._message, found))):
            found += self._from_callers(self._sources(one.content, first.given), first.given)
        return list(dict.fromkeys(found))

    def _from_callers(self, sources: list[Node], given: Arguments) -> list[Node]:
        """The wording that the file passes for any parameter among these."""
        found: list[Node] = []
        for one in (one for one in sources if hasattr(one, "arg") and one not in given):
            for call in calls_of(one.scope):
                found += origins.arguments(call, one.scope, {}).get(one, ())[:1]
        return [one for one in found if self._has_words(one, 1)]

    def _with(self, message: Message) -> list[Message]:
        """The messages in the same list, or among the same arguments."""
        listed = [item for own in lists_of(message.whole) for item in _items(own)]
        named = options_around(message.whole).values()
        return list(filter(None, map(self._message, [*listed, *named])))

    def _near(self, first: Message) -> list[Message]:
        """The other messages of its function, unless they go with another system message."""
        scope, free = first.whole.scope, []
        for one in self._inside(scope):
            systems = [m for m in self._with(one) if m.role in SYSTEM]
            is_sent = one.role == "user" or (one.role == "assistant" and systems)
            is_free = first in systems or not (systems or one.is_template)
            if is_sent and is_free and one.whole.scope is scope:
                free.append(replace(one, given=first.given))
        return free

    def _recognise(self, node: Node) -> Message | None:
        """The message that a node writes, in any of the forms that SDKs take."""
        named, fills, parent = options(node), _in_template(node), node.parent
        role, content = "", named.get("content") or named.get("parts")
        match node:
            case _ if "role" in named and (node.file.is_python or isinstance(node, ast.Dict)):
                role = (key_of(named["role"]) or str(getattr(named["role"], "value", ""))).lower()
            case ast.Dict() if [*named] == ["parts"] and option_name(parent) == "contents":
                role = "user"
            case ast.Tuple([ast.Constant(name), content]) | ast.List([ast.Constant(name), content]):
                is_pair = isinstance(parent, ast.List) and not isinstance(content, ast.List)
                is_sure = fills or name in ("human", "user") or self._has_words(content, 3)
                role = str(name) if is_pair and is_sure else ""
            case ast.Call(func=function, args=args):
                fills = is_template(node) and not {"template_format", "templateFormat"} & {*named}
                owner = getattr(function, "value", function) if is_template(node) else function
                kind = _MESSAGE_CLASS.fullmatch(key_of(owner))
                role = kind[1].lower() if kind and (fills or not kind[2]) else "user" * fills
                content = content or named.get("template") or next(iter(args), None)
        if content and (role := _ROLES.get(role, role)) in (*SYSTEM, "user", "assistant"):
            return Message(role, _only_text(content), node, fills)
        return self._option(node)

    def _option(self, node: Node) -> Message | None:
        name, beside, call = option_name(node), {*map(str, options_around(node))}, node.parent
        if isinstance(node, scopes.FUNCTIONS) or (
            isinstance(node, ast.Constant) and not node.value
        ):
            return None
        is_request = {"model", *USER_KEYS} & beside
        if SYSTEM_KEY.fullmatch(name) and (
            is_request or uses_as_config(owner_of(node)) or self._has_words(node, 3)
        ):
            return Message("system", _only_text(node), node, is_option=True)
        is_user = name in USER_KEYS[1:] and any(map(_SYSTEM_OR_MODEL.fullmatch, beside))
        if isinstance(call, ast.Call) and call.args[:1] == [node] and not name:
            is_user = bool(USER_CALL.fullmatch(key_of(call.func)))
        is_user = is_user or _is_asked(node)
        is_text = is_user and not isinstance(definition(node), ast.List | ast.Dict)
        return Message("user", node, node, is_option=True) if is_text else None

    def _sources(self, node: Node, given: Arguments | None = None) -> list[Node]:
        with contextlib.suppress(InputError, ValueError):
            return [one for one, _ in origins.Origins(self._code).sources(node, given or {})]
        return []

    def _words(self, message: Message, given: Arguments | None = None) -> int:
        return words_in(self._sources(message.content, message.given if given is None else given))

    def _has_words(self, node: Node, least: int) -> bool:
        return words_in(self._sources(node)) >= least


def words_in(nodes: list[Node]) -> int:
    own = [one for one in nodes if isinstance(one, ast.Constant)]
    return origins.count_words([one for one in own if not _KEY.fullmatch(str(one.value))])


def request_items(first: Message) -> list[Node]:
    """Each item of its request. A system prompt may be a level down, as in Gemini's `config`."""
    whole = first.whole
    lists = [] if first.is_option else lists_of(whole)
    items = next((one for one in map(_items, lists) if whole in one), [whole])
    if not (first.is_option and first.role in SYSTEM):
        return items
    tables = map(options_around, [whole, *uses_as_config(owner_of(whole))])
    own = next((_items(one[key]) for one in tables for key in USER_KEYS if key in one), [])
    if own:
        return items + own
    uses = (some for name, some in whole.file.mentions.items() if _ASKS.fullmatch(name))
    calls = map(_asked, {owner_of(whole), *(one.parent for some in uses for one in some)})
    asked = [text for maker, text in calls if whole in options(maker).values()]
    return items + asked if len(asked) == 1 else items


def owner_of(option: Node) -> Node:
    return option.parent.parent if hasattr(option.parent, "arg") else option.parent


def uses_as_config(table: Node) -> list[Node]:
    """Where this call or mapping is given to another, as its `config`."""
    return [one for one in flows(table) if option_name(one) == "config"]


def _asked(call: Node) -> tuple[Node, Node]:
    """For `agent.run(text)` or `Runner.run(agent, text)`: what made the agent, and the text.
    In `complete(prompt, system=...)`, the call is its own maker."""
    if isinstance(call, ast.Call) and call.args and _has_system(call):
        is_text = INPUT_NAME.search(key_of(call.args[0])) or type(call.args[0]) is ast.JoinedStr
        return (call, call.args[0]) if is_text else (None, None)
    if isinstance(call, ast.Call) and _ASKS.fullmatch(key_of(call.func)):
        for agent, text in itertools.pairwise([getattr(call.func, "value", None), *call.args[:2]]):
            maker = definition(agent)
            maker = maker.value if isinstance(maker, ast.Await) else maker
            if key_of(opens := getattr(maker, "func", None)) in ("start_chat", "startChat"):
                maker = definition(getattr(opens, "value", None))
            if _has_system(maker):
                return maker, text
    return None, None


def _is_asked(text: Node) -> bool:
    return _asked(text.parent)[1] is text


def _has_system(call: Node) -> bool:
    return any(SYSTEM_KEY.fullmatch(name or "") for name in options(call))


def _is_member(node: Node) -> bool:
    return isinstance(node, ast.Attribute | ast.Subscript)


def uses_of(target: Node, context: type = ast.Load) -> list[Node]:
    found = [n for n in target.file.mentions[key_of(target)] if type(n) is type(target)]
    found = [n for n in found if not isinstance(n, ast.Name) or target in scopes.bindings(n)]
    return sorted((n for n in found if isinstance(n.ctx, context)), key=position)


def calls_of(function: Node) -> list[Node]:
    """Those in its own file."""
    name = getattr(function, "name", "") or key_of(target_of(function.parent))
    uses = function.file.mentions.get(name, ())
    return [use.parent for use in uses if use in [getattr(use.parent, "func", None)]]


def flows(node: Node) -> list[Node]:
    """The expression, and each use of the name that it is given."""
    target = target_of(node.parent)
    return [node, *(uses_of(target) if target and target is not node else ())]


def definition(node: Node) -> Node:
    found = scopes.bindings(node) if isinstance(node, ast.Name) else []
    return (len(found) == 1 and scopes.assigned(found[0])) or node


def lists_of(node: Node) -> list[Node]:
    """The lists that it is written in or added to, each with all that it is joined to."""
    found: list[Node] = []
    for use in flows(node):
        outer, called = use, getattr(use.parent, "func", None)
        while isinstance(outer.parent, ast.List | ast.BinOp):
            outer = outer.parent
        if isinstance(called, ast.Attribute) and called.attr in origins.ADDING:
            outer = called.value
        found += [outer] * (outer is not use)
    return found


def _items(node: Node, depth: int = 6) -> list[Node]:
    """A list's items, and then those that are appended to it."""
    own = definition(node.value if isinstance(node, ast.Starred) else node)
    parts = [*getattr(own, "elts", ())]
    if isinstance(own, ast.BinOp) and ast.List in map(type, ast.walk(own)):
        parts = [own.left, own.right]
    elif not isinstance(own, ast.List) or ast.Constant in map(type, parts[:1]):
        return [node if option_name(node) else own]
    uses = [one for one in flows(own) if key_of(one.parent) in ("append", "push", "extend")]
    parts += origins.added_through(uses)
    return [item for one in parts if depth for item in _items(one, depth - 1)]


def _in_template(node: Node) -> bool:
    """Whether it is an item of a list that LangChain makes a template of."""
    if not isinstance(node, ast.Tuple | ast.List | ast.Dict):
        return False
    calls = [use.parent for one in lists_of(node) for use in flows(one)]
    calls = [call.parent if hasattr(call, "arg") else call for call in calls]
    names = {key_of(call.func) for call in calls if isinstance(call, ast.Call)}
    return bool(names & {"from_messages", "fromMessages", "ChatPromptTemplate"})


def _only_text(node: Node) -> Node:
    """The text of content that is written as one block, such as `[{type: "text", text: ...}]`."""
    if isinstance(own := definition(node), ast.List) and len(own.elts) == 1:
        node = own.elts[0]
    named = options(node) if isinstance(node, ast.Dict) else {}
    inner = named.get("text") or named.get("parts")
    return _only_text(inner) if inner else node
