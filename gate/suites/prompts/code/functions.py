"""Finding the prompts that a file's code sends or builds, and naming them."""

# The nodes are given attributes that `ast` does not declare.
# mypy: disable-error-code="attr-defined, union-attr"

import ast
import contextlib
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from gate.suites.prompts.code.constants import Computed, NotConstant
from gate.suites.prompts.code.expressions import Reader, Unreadable
from gate.suites.prompts.code.origins import returned
from gate.suites.prompts.code.scopes import (
    FUNCTIONS,
    Node,
    ancestors,
    assigned,
    bindings,
    key_of,
    place,
)
from gate.suites.prompts.code.sent_messages import (
    SENT_AS_WRITTEN,
    SYSTEM,
    Message,
    SentMessages,
    option_name,
    target_of,
    uses_of,
)
from gate.suites.prompts.code.texts import Piece, Text, fill, variables
from gate.suites.readers.files import Files

_WHOLE_NAME = re.compile(r"(?i)(prompt|instructions?|system_?message|(^|\.)(system|template))$")
_BUILDER = re.compile(r"(?i).prompt|template|render|^format$")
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
    paths: list[str] = field(default_factory=list)


class Source(SentMessages):
    def __init__(self, path: str, files: Files) -> None:
        super().__init__(path, files)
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
        target = target_of(node)
        if len(nodes) > 1:
            return place(nodes[1])
        if target and not isinstance(assigned(target), FUNCTIONS) and not self._sent(node):
            return self._variable(target, reader)
        if sent := self._sent(node):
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
        for one in bindings(inner) if isinstance(inner, ast.Name) else ():
            if isinstance(one, FUNCTIONS):
                return self._read(_full_name(one), reader)
        value, uses = reader.named(target), uses_of(target)
        sent = [one for one in self._messages.values() if one.content in uses]
        if target.scope is self._module and not sent:
            is_settled = not isinstance(value, Text) or value.is_template
            return _prompt(value, inner) if is_settled else place(target)
        for use in uses:
            is_filled = any(one.is_template and one.content is use for one in sent)
            if is_filled or (
                key_of(use.parent) == "format" and not getattr(value, "is_template", 0)
            ):
                return CodePrompt(reader.template(use, {}), sent[0].role if sent else None)
        found = _prompt(value, inner)
        if sent and target.scope is not self._module:
            found.text = self._content(sent[0], reader)
        return replace(found, role=sent[0].role) if sent else found

    def _request(self, sent: list[Message], reader: Reader) -> CodePrompt:
        first = sent[0]
        own = [self._content(one, reader) for one in sent]
        if not any(fill(text).strip() for text in own):
            raise Unreadable(place(first.content))
        self._require_unchanged(sent)
        self._require_whole(first)
        is_one = len({str(text) for text in own}) == 1
        found = CodePrompt(own[0] if is_one else place(sent[1].whole), first.role)
        listed: list[Message] = []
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
            if not is_read and self._is_worded(other.content, 1):
                found.unread = found.unread or place(other.content)
        return found

    def _content(self, message: Message, reader: Reader) -> str | Text:
        if message.is_template:
            return reader.template(message.content, {})
        piece: Piece = reader.piece(message.content, {})
        if not fill(piece).strip() and self._is_worded(message.content, 2):
            raise Unreadable(place(message.content))
        may_be_filled = message.is_option and not SENT_AS_WRITTEN.fullmatch(
            option_name(message.whole)
        )
        if isinstance(piece, str) and may_be_filled:
            return piece  # The framework that it is given to may fill its placeholders.
        return Text((piece,))

    def _is_worded(self, node: Node, least: int) -> bool:
        """Whether it has words, or may get them from a call such as `build_prompt(text)`."""
        called = (key_of(one.func) for one in self._sources(node) if isinstance(one, ast.Call))
        return self._has_words(node, least) or any(map(_BUILDER.search, called))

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
                found[name] = [target_of(node) or node]
        parts = {name: {n for one in found[name] for n in self._sources(one)} for name in found}

        def is_part(name: str, whole: str) -> bool:
            is_inside = found[name][0] in parts[whole] or name.startswith(f"{whole}.")
            return name != whole and name not in sent and is_inside

        return [name for name in found if not any(is_part(name, other) for other in found)]

    def _name_of(self, message: Message) -> str | None:
        """The function around it or, if that sends several, a name further in."""
        around = [one for one in ancestors(message.whole) if _label(one)]
        depth = next((i for i, one in enumerate(around) if _is_function(one)), len(around))
        names = [_full_name(one) for one in around[depth::-1] if message in self._sent(one)]
        if message.role not in SYSTEM and self._sends_system(message):
            return None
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


def _is_function(node: Node) -> bool:
    return isinstance(getattr(node, "value", node), FUNCTIONS)


def _label(node: Node) -> str:
    """What the node adds to the names of the things inside it, if anything."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name or option_name(node) or _route(node.parent)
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
