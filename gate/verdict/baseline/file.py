"""The answer counts recorded for the default branch, and their file format."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, Field

from gate.errors import InputError
from gate.suites.types import Case
from gate.verdict.stats.rates import Counts
from gate.verdict.tally import Tally, commonest_first

FORMAT = 1
FOLDER = "baselines"

_Count = Annotated[int, Field(strict=True, ge=0, le=10**6)]


class NewerFormat(InputError):
    """The file is sound, but this version cannot read it. It must not be overwritten."""


@dataclass(frozen=True)
class Anchor:
    """The accuracy last set on purpose, or really improved to."""

    right: _Count
    samples: _Count

    @property
    def counts(self) -> Counts:
        return Counts(self.right, self.samples)

    @property
    def accuracy(self) -> float:
        return self.right / self.samples


@dataclass(frozen=True)
class BaselineEntry:
    fingerprint: str
    input_hash: str
    tally: Tally
    model: str | None = None
    """The model that the provider said it used."""
    anchor: Anchor | None = None

    @property
    def request(self) -> str:
        """The fingerprint of what was sent."""
        return self.fingerprint.partition("-")[0]

    @property
    def grading(self) -> str:
        """The fingerprint of how it was graded."""
        return self.fingerprint.partition("-")[2]

    def is_current(self, case: Case) -> bool:
        return self.fingerprint == case.fingerprint

    def is_comparable(self, case: Case) -> bool:
        """Whether it counts the same input, graded alike, whatever the prompt was."""
        graded_alike = self.grading == case.grading.fingerprint
        return graded_alike and (self.input_hash == case.input_hash or self.is_current(case))


@dataclass(frozen=True)
class Baseline:
    cases: Mapping[str, BaselineEntry] = field(default_factory=dict)

    @property
    def model(self) -> str | None:
        return ", ".join(sorted({r.model for r in self.cases.values() if r.model})) or None


def baseline_path(suite: str) -> str:
    return f"{FOLDER}/{suite}.json"


def dump_baseline(suite: str, baseline: Baseline) -> bytes:
    """One line for each case, so that a diff shows just the cases that were recorded."""
    write = partial(json.dumps, sort_keys=True, ensure_ascii=False)
    about = write({"format": FORMAT, "suite": suite, "model": baseline.model}).removesuffix("}")
    cases = ",\n".join(
        f"{write(name)}: {write(_dump_entry(baseline.cases[name]))}"
        for name in sorted(baseline.cases)
    )
    return f'{about}, "cases": {{\n{cases}\n}}}}\n'.encode("utf-8", "replace")


def parse_baseline(data: bytes, path: str) -> Baseline:
    remedy = "Record it again with `prompt-gate refresh`."
    try:
        document = json.loads(data)
        if document["format"] > FORMAT:
            raise NewerFormat("was written by a newer Prompt Gate. Upgrade it.", file=path)
        stored = _StoredFile.model_validate(document)
        return Baseline({name: entry.opened() for name, entry in stored.cases.items()})
    except json.JSONDecodeError as error:
        problem = "has a merge conflict" if b"\n<<<<<<<" in b"\n" + data else "is not valid JSON"
        raise InputError(f"{problem}. {remedy}", file=path, line=error.lineno) from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise InputError(f"is not a readable baseline. {remedy}", file=path) from None


class _StoredEntry(BaseModel, coerce_numbers_to_str=True, defer_build=True):
    fingerprint: str
    input: str
    answers: dict[str, _Count]
    right: _Count | None = None
    failures: dict[str, _Count] = {}
    shapes: dict[str, _Count] = {}
    scores: dict[str, Annotated[float, Field(ge=-1, le=1)]] = {}
    model: str | None = None
    anchor: Anchor | None = None

    def opened(self) -> BaselineEntry:
        answers, failures, shapes = (
            commonest_first(+Counter(counts))  # The plus drops counts of zero.
            for counts in (self.answers, self.failures, self.shapes)
        )
        tally, anchor = Tally(answers, self.right, failures, shapes, self.scores), self.anchor
        parts = 1, self.right or 0, *failures.values(), *shapes.values()
        if max(parts) > tally.samples or (anchor and max(1, anchor.right) > anchor.samples):
            raise ValueError("a count is larger than its number of samples")
        return BaselineEntry(self.fingerprint, self.input, tally, self.model or None, anchor)


class _StoredFile(BaseModel, defer_build=True):
    cases: dict[str, _StoredEntry]


def _dump_entry(entry: BaselineEntry) -> dict[str, Any]:
    tally, anchor = entry.tally, entry.anchor
    stored = {
        "fingerprint": entry.fingerprint,
        "input": entry.input_hash,
        "answers": tally.answers,
        "right": tally.right,
        "failures": tally.failures or None,
        "shapes": tally.shapes or None,
        "scores": tally.scores or None,
        "model": entry.model,
        "anchor": {"right": anchor.right, "samples": anchor.samples} if anchor else None,
    }
    return {name: value for name, value in stored.items() if value is not None}
