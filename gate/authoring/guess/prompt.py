"""What kind of prompt `init` was pointed at, and which placeholders it has."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from gate.authoring.guess.placeholders import NameRoles, guess_placeholders, refuse_answers
from gate.errors import InputError
from gate.providers.endpoints import ADDRESSES
from gate.suites.prompts.chat_files.load import open_chat_file
from gate.suites.prompts.chat_files.messages import input_names
from gate.suites.prompts.chat_files.types import mapping
from gate.suites.prompts.code.texts import INPUT_NAME, Text, fill, variables
from gate.suites.prompts.messages import read_messages
from gate.suites.prompts.plain_text import why_not_plain
from gate.suites.prompts.references import (
    CODE,
    DOCUMENTS,
    as_application,
    locate,
    open_source,
    read_built,
    read_part,
    read_prompt,
    settings_at_call,
)
from gate.suites.prompts.settings import SUITE_KEYS
from gate.suites.prompts.templates import make_template
from gate.suites.readers.files import Files
from gate.text import list_ids, shorten

if TYPE_CHECKING:
    from gate.suites.prompts.code.functions import CodePrompt


@dataclass(frozen=True)
class FoundPrompt:
    kind: Literal["one message", "system prompt", "list of messages", "chat file"]
    text: str
    syntax: str | None
    """None for the file's default."""
    names: set[str]
    optional: frozenset[str] = frozenset()
    """The names that a case need not fill."""
    input_var: str | None = None
    """The name that the input fills, where the code shows that."""


def find_prompt(
    reference: str, syntax: str | None, files: Files, roles_of: Callable[[set[str], str], NameRoles]
) -> FoundPrompt:
    """`syntax` is the user's choice, if any. `roles_of` takes names and the prompt's text."""
    path, key = locate(reference, files)
    if chat := open_chat_file(reference, syntax, files):
        names, whole = input_names(chat), files.text(path)
        refuse_answers(names & roles_of(names, whole).answer_columns, path, "")
        return FoundPrompt(
            "chat file", whole, None, names, frozenset({*chat.defaults, *chat.optional})
        )
    built = read_built(path, key, files)
    if built and (parts := _built_parts(built)):
        text = "\n".join(map(str, parts))
        names = {variable.name for part in parts for variable in variables(part)}
        refuse_answers(names & roles_of(names, text).answer_columns, path, "")
        if not _is_whole(built):
            kind: Any = "system prompt" if built.role in ("system", "developer") else "one message"
            return FoundPrompt(kind, text, None, names)
        last = {one.name for one in variables(parts[-1]) if built.messages[-1][0] == "user"}
        last = names & {"input"} or set(filter(INPUT_NAME.search, last)) or last
        input_var = min(last) if len(last) == 1 else None
        return FoundPrompt("list of messages", text, None, names, input_var=input_var)
    listed = _is_list(path, key, files) and not built
    if listed:
        text = "\n".join(message.text or "" for message in read_messages(reference, files)[0])
    else:
        text = str(read_prompt(reference, files)[0])
    if syntax:
        names = make_template(text, path, syntax, files).names
    elif not (key or listed) and (reason := why_not_plain(text, path)):
        remedy = "If production sends the whole file as one message, add `--template plain`."
        raise InputError(f"{reason} {remedy}", file=path)
    else:
        syntax, names = guess_placeholders(text, path, files, lambda some: roles_of(some, text))
    kind = "system prompt" if built and built.role == "system" else "one message"
    return FoundPrompt("list of messages" if listed else kind, text, syntax, names)


def only_prompt(path: str, files: Files, command: Callable[[str], str]) -> str:
    """The name of the one prompt in a file of code. `command` starts a suite for a name."""
    source = open_source(path, files)
    names = source.prompts()
    if len(names) == 1:
        return names[0]
    if not names:
        problem = f"has no prompt that can be found. If it has one, name it, as in {path}::NAME."
        raise InputError(f"{problem} {as_application(path)}", file=path)
    lines, errors = [], []
    for name in names:
        try:
            read_built(path, name, files) or read_part(path, name, files)
            lines.append(f"  {command(name)}")
        except InputError as error:
            errors.append(error)
    if not lines:
        raise errors[0]
    lines += [f"  {error}" for error in errors]
    raise InputError("\n".join([f"has {len(names)} prompts. Choose one:", *lines]), file=path)


def code_notes(reference: str, files: Files) -> list[str]:
    """What was left to the cases, or left out, of a prompt that code builds."""
    (path, key), notes = locate(reference, files), []
    if path.lower().endswith(CODE) and (at := open_source(path, files).longer_text(key)):
        notes.append(f"{at.path}:{at.line} puts {key} inside a longer text, which is not sent.")
    built = read_built(path, key, files)
    if path.lower().endswith(CODE) and not (built and built.sent):
        notes.append(
            "The call that sends it is not read, so its role is a guess and other messages may be "
            "missing. Check the request below."
        )
    if path.lower().endswith(CODE):
        notes += _setting_notes(reference, files)
    if not built:
        return notes
    found = {v.name: v.expression for part in _built_parts(built) for v in variables(part)}
    notes += ["Each case gives these variables, for values that the code works out:"] * bool(found)
    notes += [f"  {n}" + f", for {shorten(code, 100)}" * (code != n) for n, code in found.items()]
    literal = "".join(fill(part) for part in _built_parts(built) if isinstance(part, Text))
    if braces := re.search(r"\{\{? ?\w+ ?\}\}?", literal):
        notes.append(f"{braces[0]} is sent as it is written, since no code here fills it in.")
    if at := built.unread:
        notes.append(
            f"{at.path}:{at.line} words another message, which is not read: a case's input is "
            f"sent as it is. {as_application(at.path)}"
        )
    if built.sent:
        notes += open_source(path, files).omissions(built.sent, is_whole=_is_whole(built))
    return notes


def provider_note(reference: str, files: Files) -> list[str]:
    """For a suite that got the default provider, unless the code plainly calls that one."""
    path = locate(reference, files)[0]
    source = files.text(path).lower() if path.lower().endswith(CODE) else "openai"
    others = [name for name in ("azure", *ADDRESSES) if name != "openai" and name in source]
    if "openai" in source and not (others or re.search(r"base_?url|api_base", source)):
        return []
    seen = f", and {path} mentions {list_ids(others)}" * bool(others)
    return [
        f"The provider openai is a guess{seen}. If production calls another, delete the suite and "
        "start again with --provider."
    ]


def api_at_call(reference: str, files: Files) -> str | None:
    path, key = locate(reference, files)
    is_code = key and path.lower().endswith(CODE)
    return "responses" if is_code and open_source(path, files).uses_responses(key) else None


def _setting_notes(reference: str, files: Files) -> Iterator[str]:
    (path, key), taken = locate(reference, files), settings_at_call(reference, files)
    found = open_source(path, files).settings(key)
    left = [n for n, one in found.items() if n not in taken and (one.is_sent or not one.is_read)]

    def lines(names: Iterable[str]) -> str:
        nodes = (found[name].node for name in names)
        return ", ".join(dict.fromkeys(f"{one.file.path}:{one.lineno}" for one in nodes))

    if taken:
        where = lines([*taken][:1])
        yield f"Unless the suite sets them, these are read from {where}: {', '.join(taken)}."
    if left := sorted(left):
        remedy = f"Add any that the model gets to the suite: {', '.join(left)}."
        if not {*left} <= {*SUITE_KEYS}:
            remedy += " All but `temperature` and `tools` go under `params`, by the API's own name."
        yield f"Some settings are not read ({lines(left)}). {remedy}"


def _is_whole(built: "CodePrompt") -> bool:
    """Whether its messages say more than a system prompt and then the input would."""
    texts = [text for _, text in built.messages]
    may_be_filled = (re.search(r"\{[{%\w]", text) for text in texts if isinstance(text, str))
    if built.unread or not texts or any(may_be_filled):
        return False
    has_more = any(map(fill, texts[1:])) or (len(texts) > 1 and any(variables(texts[0])))
    return has_more or built.role != "system"


def _built_parts(built: "CodePrompt") -> list[str | Text]:
    if _is_whole(built):
        return [text for _, text in built.messages]
    return [built.text] if isinstance(built.text, Text) else []


def _is_list(path: str, key: str, files: Files) -> bool:
    with contextlib.suppress(InputError):  # Reading it as text gives the error again.
        if key or path.lower().endswith(DOCUMENTS):
            value = read_part(path, key, files)[0]
            return isinstance(value, list) and any("role" in mapping(item) for item in value)
    return False
