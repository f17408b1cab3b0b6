"""A function that remembers its replies gives no copies, and any other keeps its one worker."""

import asyncio
import os
import sys

import pytest

from gate.folder import Folder
from gate.providers.apps.functions import MOST_WORKERS
from gate.providers.apps.settings import AppSettings
from gate.providers.calls.pool import Limits, Pool
from gate.suites.load import load_suite
from tests.apps.small_app import RUN, release, write_app

START = "import asyncio, functools, os, time, uuid\nseen = {}\n"
SLOW = START + "def model(text):\n    time.sleep(0.3)\n    return uuid.uuid4().hex\n"
REMEMBERS = {
    "instant": START + "answer = functools.cache(lambda text: uuid.uuid4().hex)",
    "functools": SLOW + "answer = functools.cache(model)",
    "some inputs": SLOW
    + "kept = functools.cache(model)\n"
    + "answer = lambda text: (kept if text == 'stolen' else model)(text)",
    "after other work": SLOW
    + "kept = functools.cache(model)\n"
    + "answer = lambda text: time.sleep(0.06) or kept(text)",
    "shared task": SLOW
    + "async def answer(text):\n"
    + "    if text not in seen:\n"
    + "        seen[text] = asyncio.create_task(asyncio.to_thread(model, text))\n"
    + "    return await seen[text]",
}


def sample(project, code, runs=6, *, separate=False):
    """Every reply to both cases, and the pool."""
    write_app(project, code)
    tree, replies = Folder(project.root), []
    pool = Pool(os.environ, Limits(apps=AppSettings(tree, sys.executable)), print)

    def keep(_, reply):
        replies.append(reply.text)

    async def main():
        cases = load_suite(tree, "evals/shop.gate.yaml").cases
        try:
            await asyncio.gather(
                *(pool.sample(case.request, range(runs), keep, separate=separate) for case in cases)
            )
        finally:
            await pool.close()

    asyncio.run(main())
    assert len(replies) == 2 * runs
    return replies, pool


@pytest.mark.parametrize("kind", REMEMBERS)
def test_no_reply_is_a_copy(project, kind):
    replies, pool = sample(project, REMEMBERS[kind])
    assert len(set(replies)) == len(replies)
    if kind not in ("instant", "after other work"):
        assert "may be answering from a cache" in "".join(pool.notices)


def test_a_function_that_works_on_each_call_keeps_one_worker(project):
    replies, pool = sample(project, SLOW + "answer = lambda text: model(text) and os.getpid()")
    assert len(set(replies)) == 1 and not pool.notices


@pytest.mark.parametrize("client", ["OpenAI", "AsyncOpenAI"])
@pytest.mark.parametrize("cached", [False, True])
def test_a_fast_model_is_told_from_a_cache_by_the_request(project, model, client, cached):
    model.answer = lambda body: "DR-101"
    prefix, wait = ("async ", "await ") if client == "AsyncOpenAI" else ("", "")
    code = (
        f"{START}import openai\n"
        "address, key = os.environ['SIM_BASE_URL'], os.environ['SIM_API_KEY']\n"
        f"client = openai.{client}(base_url=address, api_key=key)\n"
        f"{prefix}def answer(text):\n"
        f"    if text not in seen or not {cached}:\n"
        f"        seen[text] = {wait}client.chat.completions.create(\n"
        "            model='sim-1', messages=[{'role': 'user', 'content': text}])\n"
        "    return os.getpid()"
    )
    replies, _ = sample(project, code, runs=3)
    assert len(model.calls) == 6 and (len(set(replies)) > 1) == cached


def test_each_confirming_reply_is_from_a_new_worker_and_few_are_alive(project):
    code = SLOW + (
        "def answer(text):\n"
        "    model(text)\n"
        "    siblings = open(f'/proc/{os.getppid()}/task/{os.getppid()}/children').read().split()\n"
        "    workers = sum('prompt_gate_worker' in command(pid) for pid in siblings)\n"
        "    return f'{workers} {text} {os.getpid()}'\n"
        "def command(pid):\n"
        "    try:\n        return open(f'/proc/{pid}/cmdline').read()\n"
        "    except OSError:\n        return ''\n"
    )
    replies, _ = sample(project, code, runs=10, separate=True)
    alive, texts, pids = zip(*map(str.split, replies), strict=True)
    assert len(set(zip(texts, pids, strict=True))) == 20 and len(set(pids)) < 20
    assert 1 <= max(map(int, alive)) <= MOST_WORKERS


def test_a_function_whose_import_takes_a_lock_gets_one_worker_at_a_time(project):
    code = (
        "import fcntl, os\nlock = open('lock', 'w')\n"
        "fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
        "answer = lambda text: f'{text} {os.getpid()}'"
    )
    replies, _ = sample(project, code, separate=True)
    assert len(set(replies)) == 12


def test_one_remembered_wrong_reply_does_not_block_a_harmless_edit(project, tmp_path):
    unlucky = tmp_path / "unlucky"
    code = (
        "import functools, os\nfrom shop.rules import CODES\n"
        "@functools.cache\ndef answer(text):\n"
        f"    if text == 'stolen' and os.path.exists('{unlucky}'):\n"
        f"        os.remove('{unlucky}')\n"
        "        return 'DR-101'\n"
        "    return CODES[text]\n"
    )
    write_app(project, code)
    release(project)
    unlucky.touch()
    project.write("src/shop/main.py", code + "# A comment.\n")
    checked = project.check(*RUN)
    assert checked.code == 0 and not unlucky.exists(), checked.text
