"""How fast `init --logs` reads a large log, and in how much memory: python -m benchmarks.logs"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

from tabulate import tabulate

PARSE = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"
HEADER = ("Log", "MB", "Calls", "`json` alone, s", "`init --logs`, s", "Ratio", "Peak MB", "Met")
MOST_RATIO, MOST_MB = 10, 300
RULES = "You answer questions for a bike shop. Be kind, and never promise a delivery date.\n"
WORDS = [f"{a}{b}{c}" for a in "bdfgklmnprst" for b in ("a", "ee", "o", "ui") for c in "dlmnrst"]

Messages = list[dict[str, str]]


def pair(number: int, messages: Messages, reply: str) -> Any:
    choice = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
    return {
        "request": {"model": "gpt-6-luna", "temperature": 0.3, "messages": messages},
        "response": {"id": f"c{number}", "choices": [choice], "usage": {"total_tokens": 90}},
    }


def langfuse(number: int, messages: Messages, reply: str) -> Any:
    ids = {"id": f"o{number}", "traceId": f"t{number}", "parentObservationId": f"p{number}"}
    return ids | {
        "type": "GENERATION",
        "model": "gpt-6-luna",
        "modelParameters": {"temperature": 0.3},
        "input": json.dumps(messages),
        "output": json.dumps({"role": "assistant", "content": reply}),
    }


def otlp(number: int, messages: Messages, reply: str) -> Any:
    def parts(some: Messages) -> str:
        listed = [
            {"role": m["role"], "parts": [{"type": "text", "content": m["content"]}]} for m in some
        ]
        return json.dumps(listed)

    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-6-luna",
        "gen_ai.input.messages": parts(messages),
        "gen_ai.output.messages": parts([{"role": "assistant", "content": reply}]),
    }
    listed = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    span = {"name": "chat", "spanId": f"{number:016x}", "attributes": listed}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


LOGS: list[tuple[str, Callable[[int, Messages, str], Any], int, float]] = [
    ("Pairs, a tenth as many", pair, 400, 0.1),
    ("Pairs", pair, 400, 1),
    ("Pairs, short", pair, 10, 1),
    ("Pairs, long", pair, 8000, 1),
    ("Langfuse", langfuse, 400, 1),
    ("OpenTelemetry", otlp, 400, 1),
]
"""A name, the form of a line, the words of retrieved text in a call, and the share of the size."""


def write_log(
    path: Path, form: Callable[[int, Messages, str], Any], words: int, size: float
) -> int:
    rng, calls = random.Random(0), 0
    pages = [" ".join(rng.choices(WORDS, k=words)) for _ in range(500)]
    with path.open("w") as file:
        while file.tell() < size:
            system = f"{RULES * 3}Context:\n{rng.choice(pages)}\nSign off as the shop."
            asked, reply = (" ".join(rng.choices(WORDS, k=k)) for k in (15, 30))
            messages = [{"role": "system", "content": system}, {"role": "user", "content": asked}]
            file.write(json.dumps(form(calls, messages, reply)) + "\n")
            calls += 1
    return calls


def timed(*command: str | Path) -> tuple[float, float]:
    """The seconds and the peak MB of a whole process, in a new folder."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *command], cwd=folder, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return time.perf_counter() - start, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    ) / 1e6


def rows(megabytes: int, repeats: int) -> Iterator[tuple[str, ...]]:
    for name, form, words, share in LOGS:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "log.jsonl")
            calls = write_log(path, form, words, megabytes * share * 1e6)
            runs = [
                (*timed("-c", PARSE, path), *timed("-m", "gate", "init", "--logs", path))
                for _ in range(repeats)
            ]
        bare, _, ours, peak = map(median, zip(*runs, strict=True))
        met = "" if share < 1 else "yes" if ours <= MOST_RATIO * bare and peak < MOST_MB else "no"
        figures = f"{bare:.1f}", f"{ours:.1f}", f"{ours / bare:.1f}×", f"{peak:.0f}"
        yield name, f"{megabytes * share:.0f}", f"{calls:,}", *figures, met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    table = list(rows(args.megabytes, args.repeats))
    print(tabulate(table, HEADER, "github", disable_numparse=True))
    return any(row[-1] == "no" for row in table)


if __name__ == "__main__":
    sys.exit(main())
