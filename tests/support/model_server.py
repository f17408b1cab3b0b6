"""A simulated model on loopback, behind Chat Completions, Responses and Messages."""

import itertools
import random
import re
import threading
from collections import Counter

from tests.support.model_server_cache import PromptCache
from tests.support.model_server_forms import api_of, as_chat, render
from tests.support.model_server_rules import refusal
from tests.support.server import LoopbackServer, Response

KEY = "sk-test-0123456789"


def error(status, message="", headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


class ModelServer(LoopbackServer):
    """`answer(body)` gives one reply: text, a choice's fields, or a whole Response.

    It gets the body with `messages` whichever API was called, and only if the real service would
    accept that body: see `model_server_rules`.

    The default follows rules written in the prompt, one per line: `coffee -> A 0.6, B 0.4` makes
    an input that mentions coffee get A six times in ten. The last rule that applies wins, and
    `overrides` holds further rules, for a provider that drifts.
    """

    def __init__(self):
        super().__init__()
        self.answer = self.follow_rules
        self.intercept = lambda call: None
        """May return a Response, or wait, before any reply is made."""
        self.embed = lambda text: [1.0, 0.0]
        self.overrides = ""
        self.honours_n = True
        self.reported_model = None
        self.samples = 0
        self.cache = PromptCache()
        self.usages = []
        """What each call to a Claude model through Messages was billed for."""
        self._issued = []
        self._draws = Counter()
        self._ids = itertools.count()
        self._lock = threading.Lock()

    @property
    def env(self):
        return {"SIM_BASE_URL": f"{self.url}/v1", "SIM_API_KEY": KEY}

    @property
    def bodies(self):
        return [call.body for call in self.calls]

    def respond(self, call):
        api = api_of(call.path)
        caches = api == "messages" and call.body["model"].startswith("claude")
        usage, entries = self.cache.look_up(call.body) if caches else ({}, [])
        if response := self.intercept(call):
            return response
        body = call.body
        if call.path.endswith("/embeddings"):
            return Response(body={"data": [{"embedding": self.embed(body["input"])}]})
        if response := refusal(api, call, self._issued):
            return response
        body = as_chat(api, body)
        with self._lock:
            answers = [self.answer(body) for _ in range(body.get("n", 1) if self.honours_n else 1)]
            if responses := [answer for answer in answers if isinstance(answer, Response)]:
                return responses[0]
            self.samples += len(answers)
        model = self.reported_model or body["model"]
        reply = render(api, next(self._ids), model, answers)
        if any(isinstance(answer, dict) and "tool_calls" in answer for answer in answers):
            self._issued.append(reply)
        if caches:
            reply["usage"] |= usage
            self.usages.append(reply["usage"])
            self.cache.entries.update(entries)
        return Response(body=reply)

    def follow_rules(self, body):
        prompt, text = body["messages"][0]["content"], body["messages"][-1]["content"]
        rules = re.findall(r"^(\S+) -> (.+)$", f"{prompt}\n{self.overrides}", re.MULTILINE)
        outcomes = next((rule for word, rule in reversed(rules) if word in text), "no idea")
        chances = dict(re.findall(r"\s*([^,]+?) ([01](?:\.\d+)?)(?:,|$)", outcomes))
        if not chances:
            return outcomes
        if body.get("temperature") == 0:
            return max(chances, key=lambda answer: float(chances[answer]))
        # Seeded by the request and its turn, so that the order of calls does not matter.
        self._draws[prompt, text] += 1
        rng = random.Random(f"{prompt}{text}{self._draws[prompt, text]}")
        return rng.choices(list(chances), map(float, chances.values()))[0]
