"""Fitting the options of a Prompty or dotprompt file to the API that they go to."""

import re
from typing import Any

from gate.messages import Request
from gate.suites.format.field_types import TOKEN_LIMITS
from gate.suites.prompts.chat_files.types import ChatFile

_PENALTIES = ("frequency_penalty", "presence_penalty")
_LACKED = {
    "responses": ("seed", "stop", "top_k", *_PENALTIES),
    "messages": ("seed", *_PENALTIES),
    "gemini": ("top_k", "safetySettings", "safety_settings"),
    **dict.fromkeys(("openai", "azure", "groq"), ("top_k",)),
}


def corrections(chat: ChatFile, request: Request) -> dict[str, Any]:
    """What the suite sets itself is sent as it is."""
    unsent = [*_LACKED.get(request.provider if request.api == "chat" else request.api, ())]
    found: dict[str, Any] = {}
    if chat.path.lower().endswith(".prompty"):
        if re.match(r"o[1-9]|gpt-5", request.model.lower()):
            unsent += ["temperature", "top_p", "top_k", *_PENALTIES]
        if request.api == "messages":
            effort = "reasoning_effort" in chat.taken and request.params["reasoning_effort"]
            if effort in ("minimal", "none"):
                found["reasoning_effort"] = "low" if effort == "minimal" else None
            if not request.params.keys() & {*TOKEN_LIMITS}:
                found["max_tokens"] = 4096
    return found | dict.fromkeys(name for name in unsent if name in chat.taken)
