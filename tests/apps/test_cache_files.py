"""Replies that are kept in a git-ignored file hide no edit, and other files raise no alarm."""

import subprocess
import sys

import pytest

from tests.apps.small_app import BROKEN_RULES, FUNCTION, RULES, RUN, release, write_app

START = """\
import hashlib, json, os, pathlib, pickle, sqlite3, sys
sys.path.insert(0, "../src")
from shop.rules import CODES
data = pathlib.Path("../data")
data.mkdir(exist_ok=True)
model = CODES.get
"""
END = "\nif __name__ == '__main__':\n    print(answer(json.load(sys.stdin)['input']))\n"
ONE_FILE = """
def answer(text):
    file = data / "replies.{0}"
    kept = {0}.loads(file.read_bytes()) if file.exists() else {{}}
    if text not in kept:
        kept[text] = model(text)
        stored = {0}.dumps(kept)
        part = data / f"part{{os.getpid()}}{{text}}"
        part.write_bytes(stored if isinstance(stored, bytes) else stored.encode())
        part.rename(file)
    return kept[text]
"""
FILE_EACH = """
def answer(text):
    key = hashlib.md5(text.encode()).hexdigest()
    file = data / {}
    file.parent.mkdir(exist_ok=True)
    if not file.exists():
        part = data / f"part{{os.getpid()}}{{text}}"
        part.write_text(model(text))
        part.rename(file)
    return file.read_text()
"""
CACHES = {
    "data/replies.json": ONE_FILE.format("json"),
    "data/replies.pickle": ONE_FILE.format("pickle"),
    "data/*.txt": FILE_EACH.format("f'{text}.txt'"),
    "data/*": FILE_EACH.format("key[:2] / key"),
    "data/llm.db": """
def answer(text):
    with sqlite3.connect(data / "llm.db") as db:
        db.execute("create table if not exists kept (text primary key, reply)")
        if not db.execute("select 1 from kept where text = ?", (text,)).fetchone():
            db.execute("insert or ignore into kept values (?, ?)", (text, model(text)))
        return db.execute("select reply from kept where text = ?", (text,)).fetchone()[0]
""",
}
COMMAND = {"command": [sys.executable, "-S", "../src/shop/main.py"], "watch": ["../src/**"]}
either_kind = pytest.mark.parametrize("app", [FUNCTION, COMMAND], ids=["function", "command"])


def write(project, code, app=FUNCTION):
    write_app(project, START + code + END, app)
    project.write(".gitignore", "data/\n")


def data_files(project):
    return {path: path.read_bytes() for path in project.root.glob("data/**/*") if path.is_file()}


def fill_by_hand(project):
    for text in ("twice", "stolen"):
        given = f'{{"input": "{text}"}}'.encode()
        command = [sys.executable, "-B", *COMMAND["command"][1:]]
        subprocess.run(command, input=given, cwd=project.root / "evals", check=True)


@either_kind
@pytest.mark.parametrize("cache", CACHES)
def test_a_cache_that_refresh_filled_hides_no_edit(project, app, cache):
    write(project, CACHES[cache], app)
    refreshed = project.gate("refresh", *RUN).text
    assert f"keeps a cache of its replies in {cache}." in refreshed and "may be" not in refreshed
    project.commit()
    fill_by_hand(project)
    before = data_files(project)
    project.write("src/shop/rules.py", BROKEN_RULES)
    checked = project.check(*RUN)
    assert (checked.code, checked.moved) == (1, {"C2": "regressed"}), checked.text
    assert f"keeps a cache of its replies in {cache}." in checked.out
    assert "keeps a cache" in checked.comment.partition("<details>")[0]
    assert data_files(project) == before


@either_kind
def test_every_sample_of_head_and_the_control_is_a_real_call(project, tmp_path, app):
    log = tmp_path / "model.log"
    logged = f"model = lambda text: print(text, file=open('{log}', 'a')) or CODES[text]\n"
    write(project, logged + CACHES["data/llm.db"], app)
    release(project)
    assert log.read_text().count("stolen") >= 10
    log.unlink()
    project.write("src/shop/rules.py", BROKEN_RULES)
    case = project.check(*RUN).cases["C2"]
    assert log.read_text().count("stolen") >= case["head"]["samples"] + case["control"]["samples"]


def test_an_index_beside_the_cache_is_kept(project):
    index = "model = lambda text: (data / 'index.json').read_text() and CODES[text]\n"
    write(project, index + CACHES["data/replies.json"])
    project.write("data/index.json", RULES)
    fill_by_hand(project)
    project.write("src/shop/rules.py", BROKEN_RULES)
    ran = project.run(*RUN)
    assert [case["accuracy"] for case in ran.suite["cases"]] == [1, 0]
    assert "replies.json" in ran.text and "index.json" not in ran.text


def test_replies_from_a_cache_that_cannot_be_avoided_are_marked(project):
    code = CACHES["data/replies.json"].replace(
        'data / "replies.json"', f'pathlib.Path("{project.root}/data/cache.json")'
    )
    write(project, code)
    fill_by_hand(project)
    ran = project.run(*RUN)
    assert "may be answering from the cache in data/cache.json" in ran.text
    assert "C1" in ran.text.partition("Many replies for")[2].partition("cached repeats")[0]


@either_kind
@pytest.mark.parametrize(
    "body",
    [
        "print(text, model(text), file=open(data / 'cache.log', 'a'))",
        "(data / 'last.txt').write_text(model(text))",
        "(data / 'cache.json').read_text()",
        "(data / 'cache.json').exists() and (data / 'cache.json').read_text()",
        "with sqlite3.connect(data / 'log.db') as db:\n"
        "        db.execute('create table if not exists log (reply)')\n"
        "        db.execute('insert into log values (?)', (model(text),))",
    ],
    ids=["log", "last reply", "index", "optional index", "log in a database"],
)
def test_logs_and_indexes_are_no_caches(project, app, body):
    write(project, f"def answer(text):\n    {body}\n    return model(text)", app)
    project.write("data/cache.json", RULES)
    ran = project.run(*RUN, "--runs", 3)
    assert ran.code == 0 and "data/" not in ran.out and "cached" not in ran.out, ran.text
    assert project.read("data/cache.json") == RULES
