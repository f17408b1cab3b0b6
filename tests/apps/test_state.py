"""Applications that keep state: by a conversation's id, in a cache, or in many versions."""

import asyncio
import os
import sys
from dataclasses import replace

import pytest

from gate.flows.workspace import open_workspace
from gate.providers.apps.backend import AppBackend
from gate.providers.apps.settings import AppSettings
from gate.suites.load import load_suite
from tests.apps.small_app import RUN, is_running, release, write_app, write_suite
from tests.apps.small_service import SERVED, SERVER

TURNS = [{"input": "twice", "expect": "DR-101"}, {"input": "Again?", "expect": "DR-101"}]
REMEMBERS = """
from shop.rules import CODES
FIRST = {}

def answer(text, history, conversation_id, files):
    assert files == [] and len(history) == 2 * (conversation_id in FIRST)
    return CODES[FIRST.setdefault(conversation_id, text)]
"""


@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_conversation_stays_with_its_worker(project, concurrency):
    write_app(project, REMEMBERS, cases=[{"id": "C1", "turns": TURNS}])
    outcome = project.gate("refresh", *RUN, "--concurrency", concurrency)
    assert project.baseline("shop")["cases"]["C1"]["right"] == 10, outcome.text


def test_a_new_id_does_not_hide_a_cache(project, tmp_path):
    main = f"""
import functools, time

@functools.cache
def ask(text):
    time.sleep(0.1)
    print(text, file=open({str(tmp_path / "real")!r}, "a"))
    return "DR-101"

def answer(text, **others):
    return ask(text)
"""
    write_app(project, main, cases=[{"turns": TURNS}])
    assert project.gate("run", *RUN, "--runs", 5).code == 0
    assert (tmp_path / "real").read_text().count("Again?") == 5


def test_a_file_of_transcripts_is_no_cache(project):
    main = REMEMBERS.replace(
        "    return",
        "    with open('chats.log', 'a+') as log:\n"
        "        log.seek(0), log.read(), log.write(conversation_id + ' DR-101')\n    return",
    )
    project.write(".gitignore", "*.log")
    write_app(project, main, cases=[{"id": "C1", "turns": TURNS}])
    outcome = project.gate("refresh", *RUN)
    assert project.baseline("shop")["cases"]["C1"]["right"] == 10, outcome.text


def test_a_server_keeps_a_conversation_by_its_id(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PIDS", str(tmp_path / "pids"))
    kept = 'vars(self.server).setdefault(body.get("id", ""), body["message"])'
    project.write("src/server.py", SERVER.replace('body["message"]', kept))
    project.write("src/rules.py", 'CODES = {"twice": "DR-101"}')
    write_suite(project, SERVED, cases=[{"id": "C1", "turns": TURNS}])
    assert "earlier turns" in project.gate("run", *RUN, "--timeout", 6).text
    body = {"message": "{{ input }}", "id": "{{ conversation_id }}"}
    app = SERVED | {"http": SERVED["http"] | {"body": body}}
    write_suite(project, app, cases=[{"id": "C1", "turns": TURNS}])
    release(project)
    assert project.baseline("shop")["cases"]["C1"]["right"] == 10


def test_few_idle_versions_keep_their_processes(project):
    write_app(project, "import os\n\ndef answer(text):\n    return str(os.getpid())\n")
    tree = open_workspace(project.root).tree
    request = load_suite(tree, "evals/shop.gate.yaml").cases[0].request

    async def alive():
        backend, pids = AppBackend(AppSettings(tree, sys.executable), os.environ, 60, 8, {}), []
        try:
            for number in (*range(7), 0):
                version = replace(request, app=replace(request.app, watch=(str(number),)))
                pids.append((await backend.complete(version, 1)).replies[0].text)
            return list(map(is_running, pids))
        finally:
            await backend.close()

    assert asyncio.run(alive()) == [False] * 4 + [True] * 4


@pytest.mark.parametrize("history", [[], [{"role": "user", "text": "Hi"}]])
def test_a_function_with_only_the_id_keeps_its_own_session(project, history):
    main = REMEMBERS.replace("history, ", "").replace(" and len(history)", " #")
    write_app(project, main, cases=[{"id": "C1", "history": history, "turns": TURNS}])
    outcome = project.gate("run", *RUN, "--runs", 2)
    assert outcome.code == (3 if history else 0), outcome.text
    assert ("argument 'history'" in " ".join(outcome.text.split())) == bool(history)
