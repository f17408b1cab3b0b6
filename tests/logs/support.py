"""Small logs, and what `init` makes of them."""

import json

import yaml

from gate.folder import Folder
from gate.logs.log import read_log
from gate.suites.load import load_suite

SYSTEM = "You answer questions for a bike shop.\nBe kind, and never promise a date.\nSign off."
TOPICS = ("brakes", "a saddle", "my invoice", "gears", "lights", "delivery", "a helmet")
OPENINGS = ("Please help with", "What about", "Any news of", "Hi! Question on", "I need")


def question(n):
    return f"{OPENINGS[n % 5]} {TOPICS[n % 7]}, Ticket {n}"


def chat(n, system=SYSTEM, user=None, reply="Gladly.", earlier=(), **body):
    """A request and response pair. `tags` and `session_id` go beside them."""
    messages = [{"role": "system", "content": system}] * bool(system)
    messages += [*earlier, {"role": "user", "content": user or question(n)}]
    beside = {key: body.pop(key) for key in ("tags", "session_id", "variables") if key in body}
    return {
        "request": {"model": "gpt-6-luna", "messages": messages} | body,
        "response": {"choices": [{"message": {"role": "assistant", "content": reply}}]},
        **beside,
    }


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(tmp_path, *records):
    path = tmp_path / "log.jsonl"
    path.write_text(lines(records))
    return read_log([path], int)


def save(project, records, name="log.jsonl"):
    """Outside the repository, as a download would be."""
    path = project.root.parent / name
    path.write_text(lines(records))
    return path


class Made:
    """The outcome of `init --logs`."""

    def __init__(self, project, records, *args):
        self.project, self.log = project, save(project, records)
        self.done = project.gate("init", *args, "--logs", self.log, "--judge", "judge-1")
        self.out = self.done.text

    @property
    def path(self):
        assert self.done.code == 0, self.out
        return next(word for word in self.out.split() if word.endswith(".gate.yaml"))

    @property
    def keys(self):
        return yaml.safe_load(self.project.read(self.path))

    @property
    def suite(self):
        return load_suite(Folder(self.project.root), self.path)

    @property
    def cases(self):
        return list(map(json.loads, self.project.read(self.suite.case_files[0]).splitlines()))

    def sends(self, records):
        """Whether the suite sends just the messages of these calls."""
        sent = sorted(json.dumps(c.request.messages, sort_keys=True) for c in self.suite.cases)
        return sent == sorted(json.dumps(r["request"]["messages"], sort_keys=True) for r in records)
