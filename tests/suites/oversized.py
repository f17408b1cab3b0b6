"""A suite past each limit: its files, its keys, and what the refusal says."""

import io
import zipfile

from tests.suites.loading import workbook


def _cases(name, content):
    return {name: content.encode() if isinstance(content, str) else content}, {"cases": name}


def _prompt(reference, content):
    return {reference.partition("::")[0]: content.encode()}, {"prompt": reference}


def _edited_workbook(old, new):
    saved = io.BytesIO()
    source = zipfile.ZipFile(io.BytesIO(workbook([("input",), ("a",)])))
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(old, new + old))
    return saved.getvalue()


_ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
_MERGED = b'</sheetData><mergeCells><mergeCell ref="B1:ZZ999999"/></mergeCells><sheetData>'
_CHAIN = {f"{n}.j2": f"{{% include '{n + 1}.j2' %}}" for n in range(210)}
_LOOP = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"

OVERSIZED = {
    "csv cases": (lambda: _cases("c.csv", "input\n" + "a\n" * 10_001), "over 10,000 cases"),
    "json cases": (lambda: _cases("c.jsonl", '{"input": "a"}\n' * 10_001), "over 10,000 records"),
    "yaml cases": (lambda: _cases("c.yaml", "- input: a\n" * 10_001), "over 10,000 cases"),
    "lines": (lambda: _cases("c.csv", "\n" * 1_100_001), "over 1,100,000 lines"),
    "columns": (lambda: _cases("c.csv", "input" + ",a" * 1000), "over 1,000 columns"),
    "json values": (lambda: _cases("c.json", "[" + "1," * 5_000_000), "over 250,000 values"),
    "json nesting": (lambda: _cases("c.json", "[" * 70 + "]" * 70), "64 levels"),
    "json recursion": (lambda: _cases("c.json", "[" * 100_000), "64 levels"),
    "yaml nesting": (lambda: _cases("c.yaml", "[" * 100_000), "64 levels"),
    "yaml aliases": (lambda: _cases("c.yaml", _ALIASES), "aliases expanded"),
    "unpacked": (
        lambda: _cases("c.xlsx", _edited_workbook(b"</sheetData>", b" " * 21 * 2**20)),
        "unpacks to over 20 MiB",
    ),
    "merged cells": (
        lambda: _cases("c.xlsx", _edited_workbook(b"</sheetData>", _MERGED)),
        "over 250,000 cells",
    ),
    "code": (lambda: _prompt("p.py::S", "a = 1\n" * 200_000), "over 1,000,000 characters"),
    "doubling constant": (
        lambda: _prompt("p.py::S", 'S = "a"\n' + "S += S\n" * 60),
        "not a constant",
    ),
    "message": (lambda: _prompt("p.md", "a" * 4_000_001), "over 4,000,000 characters"),
    "template time": (lambda: _prompt("p.j2", _LOOP), "takes over 1 s"),
    "template memory": (lambda: _prompt("p.j2", "{{ input * 10 ** 10 }}"), "too much memory"),
    "self-include": (lambda: _prompt("p.j2", "{% include 'p.j2' %}"), "runaway loop or include"),
    "includes": (lambda: (_CHAIN, {"prompt": "0.j2"}), "includes over 200 files"),
    "requests": (
        lambda: ({"p.md": b"a" * 3_000_000}, {"cases": [{"input": f"n{n}"} for n in range(200)]}),
        "pass 500,000,000 characters",
    ),
    "labels": (lambda: ({}, {"answer": {"labels": list(range(2001))}}), "limit of 2,000"),
    "runs": (lambda: ({}, {"runs": 10_001}), "less than or equal to 10000"),
    "pattern": (lambda: ({}, {"checks": [{"regex": "a" * 10_001}]}), "over 10,000 characters"),
}
