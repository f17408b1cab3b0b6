"""A JavaScript or TypeScript constant is what Node itself computes, or it is refused."""

import json
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.suites.loading import refusal, sent

JOIN = 'const S = L.join(" ");'
READ = {
    f'const L = ["a"], SCHEMA = {{enum: L, strict: true, x: null}};\n{JOIN}': "a",
    r"""const S = 'a\'b' + "\x41\u00e9\u{1F600}\ud83d\ude00\t\0\q\\n";""": "a'bAé😀😀\t\0q\\n",
    "const S = `é\\\n b\n\\${c} \\` $ {{ x_ ! }}`;": "é b\n${c} ` $ {{ x_ ! }}",
    "const A = 'é', N = 1_000, F = 0.50;\nconst S = `${A}: ${ N /* n */ } ${F}${`!${A}`}`;": (
        "é: 1000 0.5!é"
    ),
    r"const A = 'x'; const S = String.raw`\d+\n${A}`;": r"\d+\nx",
    r'const S = "\ufeff\x1f a \n".trim() + " b ".trimStart() + " c ".trimEnd();': "\x1f ab  c",
    'const M = ["b"], L = ["a", ...M, /* c */ 2,];\nconst S = L.join() + L[0];': "a,b,2a",
    'const t = "x", P = Object.freeze({...{a: "1"}, "b": "2", t, a: "3", f() {}, ["c"]: "4"});\n'
    'const S = P.a + P["b"] + P.t + P.c;': "32x4",
    'let S = "a"\nS += "b"': "ab",
    'let B = "x";\nconst S = "a" + B;\nB = "y";': "ax",
    'const S = "a";\nif (true) { const S = "b"; }': "a",
    'const P = {s: "a"}, Q = {};\nString(Q.P, Math.max(Q.P));\nconst S = P.s;': "a",
    "const S = " + " + ".join(['"a"'] * 400): "a" * 400,
    "const S = `${true}${null}`;": "truenull",
    'const S = "a";\nfunction f() { let S = 1; S = 2; }\nf();': "a",
    f'const L = ["a"];\n{JOIN}\nL.push("b");': "a",
    f'const L = ["a"];\n{JOIN}\nfunction later() {{ L.push("b"); }}': "a",
    f'const L = ["a"], K = new Set(L), U = L.map((x) => x + 1), N = L.length;\n{JOIN}': "a",
    'const P = {a: {s: "x"}};\nconst f = (n) => P[n].s.trim();\nconst S = P.a.s;': "x",
}
CHANGED = [
    f'const L = ["a"];\nL.push("b");\n{JOIN}',
    f'const L = ["a"], M = L;\nM[0] = "b";\n{JOIN}',
    f'const L = ["a"], P = {{L}};\nconst {{L: M}} = P;\nM.pop();\n{JOIN}',
    f'const L = ["a"];\nL.length = 0;\n{JOIN}',
    f'const L = ["a"];\nL.forEach((x, i, all) => all.pop());\n{JOIN}',
    f'const L = ["a"];\n(L || []).pop();\n{JOIN}',
    f'const L = ["a"];\nadd();\n{JOIN}\nfunction add() {{ more(); }}\n'
    'function more() { L.push("b"); }',
    f'const add = () => L.push("b");\nconst L = ["a"];\nconst n = add();\n{JOIN}',
    f'const L = ["a", , "b"];\n{JOIN}',
    'const P = {s: "a"};\nObject.assign(P, {s: "b"});\nconst S = P.s;',
    'const P = {s: "a"};\ndelete P.s;\nconst S = P.s;',
    'const P = {s: "a", set() { this.s = "b"; }};\nP.set();\nconst S = P.s;',
    'const P = {s: "a", ...JSON.parse("{}")};\nconst S = P.s;',
    'const P = {s: "a", get s() { return "b"; }};\nconst S = P.s;',
    'let S = "a";\nfunction set() { S = "b"; }',
    'let S = "a";\n[S] = ["b"];',
    'let S = "a";\n({S} = {S: "b"});',
    'var S = "a";\nif (true) { var S = "b"; }',
    'let S = "a";\neval("S = 1");',
    'const S = 1 + 2 + "a";',
    "const S = `${Date.now()}`;",
    "const dedent = String;\nconst S = dedent`a`;",
]
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


def ours(source, reference="p.js::S"):
    return sent({reference.partition("::")[0]: source.encode()}, prompt=reference)[0][1]


def node_values(sources):
    code = "const run = (source) => new Function(source + '\\n;return S')() ?? null;"
    code += "console.log(JSON.stringify(JSON.parse(fs.readFileSync(0, 'utf8')).map(run)))"
    data = json.dumps(sources).encode()
    return json.loads(subprocess.check_output(["node", "-e", code], input=data))


@pytest.mark.parametrize("source", READ)
def test_a_value_that_nothing_changes_is_read(source):
    assert ours(source) == ours(source, "p.ts::S") == READ[source]


@pytest.mark.parametrize("source", CHANGED)
def test_a_value_that_is_computed_or_changed_is_refused(source):
    assert "S is not a constant" in refusal({"p.js": source}, prompt="p.js::S")


@needs_node
def test_node_agrees_with_the_examples():
    assert node_values([*READ, *CHANGED])[: len(READ)] == list(READ.values())


@needs_node
def test_node_agrees_on_any_mix_of_escapes():
    pieces = [*"a é😀\t$'\"/*", *(f"\\{c}" for c in "nrtbfv\\`$é\n"), "\n", "\r\n", "${A}", "\\x7e"]
    pieces += ["\\u{41}", "\\ud83d\\ude00", "\u2028", "\xa0", "// "]
    sources = []

    @settings(max_examples=150, derandomize=True, database=None)
    @given(st.lists(st.sampled_from(pieces)), st.sampled_from(["", "String.raw"]), st.booleans())
    def collect(chosen, tag, trimmed):
        ending = ".trim()" if trimmed else ""
        sources.append(f"const A = ' ';\nconst S = {tag}`{''.join(chosen)}`{ending};")

    collect()
    assert [ours(source) for source in sources] == node_values(sources)


@pytest.mark.parametrize(
    ("reference", "source"),
    [
        ("p.ts::S", 'import {z} from "zod";\nexport const S: string = <string>"Hi";'),
        ("p.mts::P.s", 'export const P = {s: "Hi"} as const satisfies Prompts;'),
        ("p.cts::S", 'const L = ["Hi"] as const;\ntype T = typeof L[0];\nconst S = L.join("")!;'),
        ("p.tsx::S", 'export const S = "Hi";\nexport default function A() { return <p>{S}</p>; }'),
        ("p.jsx::S", 'const A = () => <p>it\'s</p>;\nexport const S = "Hi";'),
        ("p.mjs::S", 'const T = "Hi", S = "No";\nexport {T as S};'),
        ("p.mjs::default", "export default `Hi`;"),
        ("p.cjs::S", '#!/usr/bin/env node\n"use strict";\nexports.S = "Hi";'),
        ("p.cjs::S", 'const T = "Hi";\nmodule.exports = {S: T, f};\nfunction f() {}'),
        ("p.JS::S", 'module.exports.S = "Hi";'),
    ],
)
def test_each_kind_of_file_and_export(reference, source):
    assert ours(source, reference) == "Hi"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('import {A} from "./a";\nexport const S = A + "b";', "evals/p.ts:1: S is not a constant"),
        ('export const P = {s: "a"};', 'has no "S"'),
        ("\nexport const S = `a;", "evals/p.ts:2: "),
        ('export const S = "\\ud800";', "half of a surrogate pair"),
        ('exports.S = "a";\nif (x) exports.S = "b";', "evals/p.ts:2: S is not a constant"),
        ('let S = "aaaaaaaa";\n' + "S += S;\n" * 40, "S is not a constant"),
        (f"const S = {'(' * 5000}'a'{')' * 5000};", "S is not a constant"),
    ],
    ids=range(7),
)
def test_mistakes(source, message):
    assert message in refusal({"p.ts": source}, prompt="p.ts::S")
