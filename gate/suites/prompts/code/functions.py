"""Finding the prompts that a file's code sends or builds, and naming them."""

import ast
import contextlib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from gate.suites.prompts.code import scopes, sent_messages
from gate.suites.prompts.code.call_settings import (
    Setting,
    is_all_seen,
    names_model,
    read_settings,
    tables_of,
)
from gate.suites.prompts.code.constants import Computed, NotConstant
from gate.suites.prompts.code.expressions import Reader, Unreadable
from gate.suites.prompts.code.inputs import outline
from gate.suites.prompts.code.origins import (
    is_positional,
    library_name,
    option_name,
    options,
    returned,
)
from gate.suites.prompts.code.scopes import (
    FUNCTIONS,
    Node,
    ancestors,
    assigned,
    key_of,
    place,
    target_of,
)
from gate.suites.prompts.code.sent_messages import Message, request_items, uses_of
from gate.suites.prompts.code.texts import INPUT_NAME, Piece, Text, fill, variables
from gate.suites.readers.files import Files
from gate.text import shorten

_WHOLE_NAME = re.compile(r"(?i)(prompt|instructions?|system_?message|(^|\.)(system|template))$")
_BUILDER = re.compile(r"(?i).prompt|template|render|^format$")
_FILLS = re.compile(r"a?(invoke|stream)|format_?[mM]essages|partial")
_PROMPT_NAME = re.compile(r"(?i)prompt|system|template|instruction|persona|^default$")


@dataclass
class CodePrompt:
    text: str | Text | Computed
    """A plain `str` may still have placeholders. It is Computed if there are several."""
    role: str | None = None
    messages: list[tuple[Any, str | Text]] = field(default_factory=list)
    """With the messages that are sent beside it, where all can be read."""
    unread: Computed | None = None
    """Another message with wording of its own, which `messages` lacks."""
    sent: list[Message] = field(default_factory=list)
    """Empty unless the call that sends it is read."""
    paths: list[str] = field(default_factory=list)


class Source(sent_messages.SentMessages):
    def __init__(self, path: str, files: Files) -> None:
        super().__init__(path, files)
        self._sending, self.settings = cache(self._find_sending), cache(self._read_settings)
        self.names: dict[str, list[Node]] = defaultdict(list)
        for node in self._module.nodes:
            if _label(node):
                self.names[_full_name(node)].append(node)

    def read(self, key: str) -> CodePrompt | Computed | None:
        """The prompt, the place that keeps it from being read, or None if nothing has the name."""
        reader = Reader(self._code)
        try:
            found = self._read(self._full(key), reader)
        except (NotConstant, Unreadable) as error:
            return error.cause or place(self._module)
        if isinstance(found, CodePrompt):
            return replace(found, paths=list(dict.fromkeys([self._module.path, *reader.paths])))
        return found if isinstance(found, Computed) else None

    def constants(self, key: str) -> tuple[dict[str, Any], list[str]]:
        """The file's names and the files read. With a key, only it is read, through any imports."""
        paths = [self._module.path]
        names = self._members(self._module, key.split(".") if key else [], paths)
        if self._is_export("default") and isinstance(table := names["default"], dict):
            names |= {name: item for name, item in table.items() if not self._is_export(name)}
        return names, list(dict.fromkeys(paths))

    def _is_export(self, name: str) -> bool:
        return any(hasattr(one, "is_export") for one in self._module.bindings.get(name, ()))

    def _members(self, scope: Node, wanted: list[str], paths: list[str]) -> dict[str, Any]:
        names: dict[str, Any] = {}
        for name in [name for name, places in scope.bindings.items() if places]:
            found = scopes.exported(scope, name)
            names[name] = place(found[0])
            if wanted[:1] not in ([], [name]) and not (name == "default" and self._is_export(name)):
                continue
            reader = Reader(self._code, is_plain=True, follows_imports=bool(wanted))
            first, *others = own = reader.through_imports(found)
            try:
                if (
                    type(first) in (ast.Module, ast.ClassDef)
                    and scope.file.is_python
                    and not others
                ):
                    names[name] = self._members(first, wanted[1:], paths)
                else:
                    names[name] = reader.named(found[0], own)
            except (NotConstant, Unreadable) as error:
                names[name] = error.cause or names[name]
            paths += reader.paths
        return names

    def _full(self, key: str) -> str:
        fitting = [name for name in self.names if name.endswith(f".{key}")]
        return fitting[0] if len(fitting) == 1 and key not in self.names else key

    def _find_sending(self, key: str) -> list[Message]:
        """The system messages of the request that it belongs to, whether or not it can be read."""
        if not (node := next(iter(self.names.get(self._full(key), ())), None)):
            return []
        whole = node if _is_function(node) or node.scope is self._module else node.scope
        users = (
            m for m in self._inside(self._module) if target_of(node) in self._sources(m.content)
        )
        return self._sent(whole) or self._sent(whole, 0) or [*itertools.islice(users, 1)]

    def _read_settings(self, key: str) -> dict[str, Setting]:
        return read_settings(self._sending(key), self._code)

    def uses_responses(self, key: str) -> bool:
        """Whether its call is one of the Responses API's, as OpenAI's agents' are by default."""
        tables = [table for message in self._sending(key) for table in tables_of(message)]
        source = self._module.source
        if any({"model", "input"} <= {*options(one)} for one in tables):
            return b"responses" in source
        names = map(library_name, _called(tables))
        is_agent = any(re.match(r"(@openai/)?agents\.", name) for name in names)
        return is_agent and not re.search(rb"(?i)chat_?completions|litellm", source)

    def may_hide(self, key: str, name: str) -> Node:
        """The code that may set it unread, if there is any."""
        if setting := self.settings(key).get(name):
            return None if setting.is_read else setting.node
        return next((one.whole for one in self._sending(key)[:1] if not is_all_seen(one)), None)

    def setting_versions(self, key: str) -> dict[str, Any]:
        """What an edit to each would change."""
        return {
            name: one.value if one.is_read else outline([one.node, *one.others], self._code)
            for name, one in self.settings(key).items()
        }

    def wording(self, key: str) -> set[str]:
        """The texts of the request that it belongs to, read or not."""
        nodes = self.names.get(self._full(key), [])[:1]
        parts = [one for m in self._sending(key) for one in self._parts(m)]
        unread = (one for m in self._sending(key) for one in self._left_out(m, []) + self._apart(m))
        parts += [part for one in unread for part in self._sources(one)]
        for node in [] if parts else nodes:
            own = [target, *self._passed_with(target)] if (target := target_of(node)) else [node]
            parts += [part for one in own for part in self._sources(one)]
        found = {one.value for one in parts if isinstance(one, ast.Constant)}
        return {one for one in found if isinstance(one, str)}

    def outline(self, key: str) -> Counter[str]:
        """Of all the code that its request depends on, apart from the model's name."""
        roots: list[Node] = []
        unsent = () if self._sending(key) else self.names.get(self._full(key), ())
        for use in (use for one in filter(None, map(target_of, unsent)) for use in uses_of(one)):
            roots += [one for one in ancestors(use) if isinstance(one, ast.Call)][:1]
        for first in self._sending(key):
            roots += [m.whole for m in (first, *self._near(first))] + request_items(first)
            roots += [one for name, (one, _) in first.given.items() if isinstance(name, ast.arg)]
            tables = tables_of(first)
            named = (pair for table in tables for pair in options(table).items())
            roots += [one for name, one in named if name != "model" and not _is_function(one)]
            roots += [] if names_model(tables) else _called(tables)
            calls = (one for one in self._module.nodes if first.is_template)
            roots += [one for one in calls if _FILLS.fullmatch(key_of(getattr(one, "func", None)))]
        return outline(roots, self._code)

    def _parts(self, first: Message) -> list[Node]:
        """The code that the messages of its request come from."""
        others = [first, *self._near(first)]
        with contextlib.suppress(Unreadable):
            others += self._beside(first)
        return [node for one in others for node in self._sources(one.content, one.given)]

    def _apart(self, first: Message) -> list[Node]:
        """The file's system prompts that a call which is not read may add to its messages."""
        is_system = first.role in sent_messages.SYSTEM
        if (is_system and first.is_option) or names_model(tables_of(first)):
            return []
        found = (m for m in self._inside(self._module) if m.role in sent_messages.SYSTEM)
        return [one.whole for one in found if self._words(one) and (one.is_option or not is_system)]

    def omissions(self, sent: list[Message], *, is_whole: bool) -> Iterator[str]:
        """Sentences for all that its suite lacks. `is_whole` is for a suite with `messages`."""
        first = sent[0]
        rest = self._left_out(first, self._beside(first) if is_whole else sent)
        only = self._message(rest[0]) if len(rest) == 1 and not is_whole else None
        if only and only.role == "user" and not self._words(replace(only, given=first.given)):
            yield f"A case's input is sent as it is, in place of {_shown(only.content)}"
        elif rest:
            yield "These are not read, and only a case's input and history stand in for them:"
            yield from (f"  {_shown(one)}" for one in rest)
        elif not is_whole and first.role in sent_messages.SYSTEM:
            yield "No user's message is seen with it. Sending a case's input as it is, is a guess."
        for one in [one for one in self._apart(first) if one not in rest][:1]:
            yield f"Production may add this system prompt, which is not sent: {_shown(one)}"
        tables = tables_of(first)
        if any(key_of(one).endswith("Agent") for one in _called(tables)):
            yield (
                "An agent's framework may add text or settings of its own, such as a reasoning "
                "effort. Add those to the suite, or gate the code as an application."
            )
        if not names_model(tables):
            yield "The model is chosen elsewhere. If it has settings there, add them to the suite."
        if is_positional(first.whole) and first.is_option and first.role in sent_messages.SYSTEM:
            yield f"The roles are guessed from the arguments' names in {_shown(first.whole.parent)}"

    def longer_text(self, key: str) -> Computed | None:
        """Where the file puts this name's text inside another."""
        targets = filter(None, map(target_of, self.names.get(self._full(key), ())))
        uses = [use for one in targets for own in uses_of(one) for use in sent_messages.flows(own)]
        steps = ((use, getattr(use.parent, "op", use.parent)) for use in uses)
        return next(
            (place(u) for u, by in steps if type(by) in (ast.Add, ast.FormattedValue)), None
        )

    def is_constant(self, key: str) -> bool:
        """Whether it is a plain value at the top of the file, and not a function or a request."""
        nodes = self.names.get(key, ())
        plain = [one.scope is self._module and not _is_function(one) for one in nodes]
        return any(plain) and not any(map(self._sent, nodes))

    def _read(self, key: str, reader: Reader) -> Any:
        if not (nodes := self.names.get(key)):
            found = self._constant(key, reader)
            return CodePrompt(found) if isinstance(found, str | Text) else found
        node = nodes[0]
        target = target_of(node)
        if len(nodes) > 1:
            return place(nodes[1])
        if target and not isinstance(assigned(target), FUNCTIONS) and not self._sent(node):
            return self._variable(target, reader)
        if sent := self._sent(node) or self._sent(node, 0):
            return self._request(sent, reader)
        function = assigned(target) if target else node
        if not isinstance(function, FUNCTIONS):
            return place(node)
        return _prompt(reader.result(function, {}), returned(function)[0].value)

    def _constant(self, key: str, reader: Reader) -> Any:
        owner, _, last = key.rpartition(".")
        if key in self.names:
            target = target_of(self.names[key][0])
            return reader.named(target) if target else None
        table = self._constant(owner, reader) if owner else None
        return table.get(last) if isinstance(table, dict) else None

    def _variable(self, target: Node, reader: Reader) -> Any:
        inner = assigned(target)
        for one in scopes.bindings(inner) if isinstance(inner, ast.Name) else ():
            if isinstance(one, FUNCTIONS):
                return self._read(_full_name(one), reader)
        value, uses = reader.named(target), uses_of(target)
        sent = [one for one in self._inside(self._module) if one.content in uses]
        if target.scope is self._module and not sent:
            is_settled = not isinstance(value, Text) or value.is_template
            return _prompt(value, inner) if is_settled else place(target)
        for use in uses:
            is_filled = any(one.is_template and one.content is use for one in sent)
            is_formatted = key_of(use.parent) == "format" and not getattr(value, "is_template", 0)
            if is_filled or is_formatted:
                return CodePrompt(reader.template(use, {}), sent[0].role if sent else None)
        found = _prompt(value, inner)
        if sent and target.scope is not self._module:
            found.text = self._content(sent[0], reader)
        others = [] if sent else self._passed_with(target)
        found.unread = next(map(place, others), None)
        return replace(found, role=sent[0].role, sent=sent[:1]) if sent else found

    def _request(self, sent: list[Message], reader: Reader) -> CodePrompt:
        first = sent[0]
        own = [self._content(one, reader) for one in sent]
        if not any(fill(text).strip() for text in own):
            raise Unreadable(place(first.content))
        self._require_unchanged(sent)
        reader.paths += [one.file.path for one in first.given]
        is_one = len({str(text) for text in own}) == 1
        found = CodePrompt(own[0] if is_one else place(sent[1].whole), first.role, sent=sent)
        try:
            listed = self._beside(first)
        except Unreadable as error:
            listed, found.unread = [first], error.cause
        with contextlib.suppress(NotConstant, Unreadable):
            pairs = [(one.role, self._content(one, reader)) for one in listed]
            role, last = pairs[-1]
            has_room = role != "user" or any(variables(last)) or listed == [first]
            # A helper's message is there once for each call of the helper.
            if (is_one or Counter(sent) <= Counter(listed)) and has_room:
                found.messages = pairs
        if not (is_one or found.messages):
            raise Unreadable(place(sent[1].whole))
        for other in [*listed, *self._near(first)]:
            is_read = other in sent or (found.messages and other in listed)
            if not is_read and self._is_worded(other, 1):
                found.unread = found.unread or place(other.content)
        return found

    def _content(self, message: Message, reader: Reader) -> str | Text:
        if message.is_template:
            return reader.template(message.content, message.given)
        piece: Piece = reader.piece(message.content, message.given)
        is_list = isinstance(reader.item(message.content, message.given), list | dict)
        if is_list or (not fill(piece).strip() and self._is_worded(message, 2)):
            raise Unreadable(place(message.content))
        as_written = sent_messages.SENT_AS_WRITTEN.fullmatch(option_name(message.whole))
        may_be_filled = message.is_option and message.role == "system" and not as_written
        if isinstance(piece, str) and may_be_filled:
            return piece  # The framework that it is given to may fill its placeholders.
        return Text((piece,))

    def _is_worded(self, message: Message, least: int) -> bool:
        """Whether it has words, or may get them from a call such as `build_prompt(text)`."""
        sources = self._sources(message.content, message.given)
        called = (key_of(one.func) for one in sources if isinstance(one, ast.Call))
        return self._words(message) >= least or any(map(_BUILDER.search, called))

    def prompts(self) -> list[str]:
        """The names of what look like whole prompts, whether or not they can be read."""
        found: dict[str, list[Node]] = {}
        every = [one for nodes in self.names.values() for one in nodes]
        for node in (one for one in every if _is_function(one) or one.scope is self._module):
            for message in self._sent(node):
                if name := self._name_of(message):
                    found.setdefault(name, []).extend(self._parts(message))
        sent = set(found)
        for name, (node, *_) in self.names.items():
            if self._looks_like_prompt(name, node) and not self._sent(node):
                found[name] = self._sources(target_of(node) or node) or [node]

        def is_part(name: str, whole: str) -> bool:
            is_inside = found[name][0] in found[whole] or name.startswith(f"{whole}.")
            return name != whole and name not in sent and is_inside

        names = [name for name in found if not any(is_part(name, other) for other in found)]
        return [name for name in names if sent_messages.words_in(found[name])] or names

    def _name_of(self, message: Message) -> str | None:
        """The function around it or, if that sends several, a name further in."""
        start = next((call for call, _ in message.given.values()), message.whole)
        around = [one for one in ancestors(start) if _label(one)]
        depth = next((i for i, one in enumerate(around) if _is_function(one)), len(around))
        names = [_full_name(one) for one in around[depth::-1] if message in self._sent(one)]
        readable = (name for name in names if isinstance(self.read(name), CodePrompt))
        return next(readable, names[0] if names else None)

    def _looks_like_prompt(self, name: str, node: Node) -> bool:
        root, is_named = target_of(node) or node, _PROMPT_NAME.search(_label(node))
        if not (is_named or name.isupper()) or not self._has_words(root, 3):
            return False
        if isinstance(found := self.read(name), CodePrompt):
            return bool(is_named or re.match(r"\W*You(r| are)\b", str(found.text)))
        is_list = isinstance(getattr(node, "value", None), ast.List | ast.Dict)
        return bool(_WHOLE_NAME.search(name)) and not is_list and self._has_words(root, 8)

    def entry(self, key: str) -> str | None:
        """The Python function that an application's suite could call in place of this prompt."""
        node = next(iter(self.names.get(key.partition(".")[0], ())), None)
        if not (self._module.is_python and isinstance(node, FUNCTIONS) and node.args.args):
            return None
        name, _, kind = ast.unparse(node.args.args[0]).partition(": ")
        takes_input = kind in ("", "str") and (name == "text" or INPUT_NAME.search(name))
        is_plain = takes_input and returned(node) and not node.decorator_list
        return node.name if is_plain and self._sent(node) else None


def _prompt(value: Any, expression: Node) -> CodePrompt:
    """A plain string may be filled in elsewhere, as a constant may. An f-string has been."""
    if not isinstance(value, str | Text) or not fill(value).strip():
        raise Unreadable(place(expression))
    is_filled = expression.file.is_python and isinstance(expression, ast.JoinedStr)
    label = next(filter(None, map(_label, ancestors(expression))), "")
    role = "system" if re.search("(?i)system|instruction", label) else None
    return CodePrompt(Text((value,)) if is_filled else value, role)


def _called(tables: list[Node]) -> list[Node]:
    """What is called with a request. In JavaScript, the request is an argument."""
    calls = (one for table in tables for one in (table, table.parent))
    return [one.func for one in calls if isinstance(one, ast.Call)]


def _shown(node: Node) -> str:
    return f"{node.file.path}:{node.lineno}: {shorten(scopes.written(node), 70)}"


def _is_function(node: Node) -> bool:
    return isinstance(getattr(node, "value", node), FUNCTIONS)


def _label(node: Node) -> str:
    """What the node adds to the names of the things inside it, if anything."""
    parent, is_top = node.parent, isinstance(node.scope, ast.Module)
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        return node.name or option_name(node) or _route(parent)
    if is_top and isinstance(node, ast.Expr | ast.For | ast.AsyncFor | ast.withitem):
        call = next(one for one in map(vars(node).get, ("value", "iter", "context_expr")) if one)
        call = call.value if isinstance(call, ast.Await) else call
        if isinstance(call, ast.Call) and not _route(call):
            return key_of(call.func) or "main"
    return key_of(target_of(node))


def _route(call: Node) -> str:
    """`post_api_chat`, for `app.post("/api/chat", handler)`."""
    match call:
        case ast.Call(args=[ast.Constant(value=str(route)), *_, ast.FunctionDef()]):
            return "_".join(re.findall(r"\w+", f"{key_of(call.func)} {route}"))
    return ""


def _full_name(node: Node) -> str:
    around = list(ancestors(node))
    if isinstance(target_of(node), ast.Attribute):  # `self.prompt` belongs to the class.
        around = [one for one in around if not isinstance(one, FUNCTIONS)]
    return ".".join(filter(None, map(_label, reversed(around))))
