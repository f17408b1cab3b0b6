"""Tell whether a prompt's only unfilled placeholder is for the input, or for its background."""

import re
from collections.abc import Sequence

_BACKGROUND = re.compile(
    r"context|ctx|doc(ument)?s|chunks|passages|sources?|snippets|results|knowledge|kb|faqs?|base"
    r"|history|memor(y|ies)|examples|rules|polic(y|ies)|guidelines|instructions?|schema|tools"
    r"|labels|categories|format|date|datetime|time|today|now|lang(uage)?|locale|tone|style"
    r"|persona|role|profile|name|background|info(rmation)?|summaries"
)
_MATERIAL = re.compile(r"doc(ument)?|article|passage|content|transcript|code|data|diff|page|text")
_SAID = re.compile(
    r"input|question|query|message|msg|request|ticket|e?mail|review|complaint|comment|feedback"
    r"|post|tweet|sentence|phrase|word|utterance|prompt|task|topic|problem|issue|body|description"
)


def may_take_input(name: str, prompt: str, reference: str, inputs: Sequence[str]) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)] or [name]
    if _BACKGROUND.fullmatch(words[-1]) or {"context", "retrieved"} & {*words}:
        return False
    if any(map(_SAID.fullmatch, words)):
        return True
    if any(map(_MATERIAL.fullmatch, words)):  # Questions are about a document, and are not one.
        are_questions = 2 * sum(text.rstrip().endswith(("?", "？")) for text in inputs) > len(
            inputs
        )
        return not are_questions or words == ["text"]
    # A system prompt that says who the model is has details in its sentences, and no input.
    in_sentence = re.search(rf"\w ?[$]?\{{+ *{re.escape(name)}\b", prompt)
    is_system = "system" in re.split(r"[/\\]", reference)[-1].lower()
    return not (is_system or (in_sentence and re.search(r"(?im)^\W*you('re| are)\b", prompt)))
