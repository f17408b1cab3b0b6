"""Anthropic's prompt cache, for the simulated model. Four characters count as a token."""

import json


def blocks(body):
    """Each part of the prompt, in the order that it is cached, and its mark if it has one."""
    sections = [body.get("tools", []), body.get("system", [])]
    for section in [*sections, *(turn["content"] for turn in body["messages"])]:
        for block in [{"type": "text", "text": section}] if isinstance(section, str) else section:
            rest = {name: value for name, value in block.items() if name != "cache_control"}
            yield json.dumps(rest), block.get("cache_control")


class PromptCache:
    def __init__(self):
        self.minimum = 1024
        self.entries = set()

    def look_up(self, body):
        """The usage of a call that arrives now, and the entries to add once its reply begins."""
        prompt, marked = "", []
        for text, mark in blocks(body):
            prompt += text
            marked += [prompt] if mark else []
        if len(prompt) // 4 < self.minimum:
            return {}, []
        marked += [prompt] if "cache_control" in body else []
        long = [(body["model"], start) for start in marked if len(start) // 4 >= self.minimum]
        read = max((len(key[1]) // 4 for key in long if key in self.entries), default=0)
        kept = max((len(key[1]) // 4 for key in long), default=0)
        return {
            "input_tokens": len(prompt) // 4 - kept,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": kept - read,
        }, long
