"""A sample carries the scores that models gave it."""

import asyncio

import pytest

from gate.grading.grade import grade
from gate.messages import Reply
from tests.suites.loading import first

CHECKS = """
  - {contains: sorry}
  - {judge: {rubric: Kind, model: j}, name: kind}
  - any_of:
      - {similar: {to: target, model: e}, name: near}
      - not: {judge: {rubric: Rude, model: j}, name: rude}
"""


async def ask(request, attempt):
    said = request.messages[0]["content"]
    if request.kind == "embedding":
        return Reply(embedding=(1, 0) if said == "target" else (3, 4))
    return Reply(f'{{"score": {0.9 if "Kind" in said else 0.1}}}')


def test_judges_and_embeddings_give_scores_however_deep_they_lie():
    case = first(answer=None, cases="[{input: hello}]", checks=CHECKS)
    sample = asyncio.run(grade(case, Reply("Sorry."), ask))
    assert sample.right
    assert dict(sample.scores) == pytest.approx({"kind": 0.9, "near": 0.6, "rude": 0.1})
    assert asyncio.run(grade(case, Reply("No."), ask)).scores == ()
