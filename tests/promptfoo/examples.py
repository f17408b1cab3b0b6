"""promptfoo projects, and a simulated model that both tools can call."""

import base64
import json
import math
import re
from pathlib import Path

import yaml

from gate.folder import Folder
from gate.suites.discover import find_suites
from gate.suites.load import load_suite

CONFIG = "promptfooconfig.yaml"
ASSERTIONS = yaml.safe_load(Path(__file__).with_name("assertions.yaml").read_text("utf-8"))
WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string"}},
            "required": ["city"],
        },
    },
}
REPLIES = {
    f"{number}-{verdict}-{index}": (row, reply)
    for number, row in enumerate(ASSERTIONS, 1)
    for verdict in ("pass", "fail")
    for index, reply in enumerate(row.get(verdict, ()), 1)
}
"""By the name of its test, which is also the whole prompt."""
EXPECTED = {name: "-pass-" in name for name in REPLIES}


def assertion_config():
    tests = [
        {
            **row.get("test", {}),
            "description": name,
            "vars": {"name": name, **row.get("test", {}).get("vars", {})},
            "assert": row["assert"] if isinstance(row["assert"], list) else [row["assert"]],
        }
        for name, (row, _) in REPLIES.items()
    ]
    graders = {"text": "openai:chat:judge", "embedding": "openai:embedding:embedder"}
    return {
        "prompts": ["{{name}}"],
        "providers": [{"id": "openai:chat:sim-1", "config": {"tools": [WEATHER]}}],
        "defaultTest": {"options": {"provider": graders}},
        "tests": json.loads(json.dumps(tests)),
    }


def simulate(model, monkeypatch):
    """Outside the table of assertions, the model repeats the last message."""

    def rating(text):
        return float(re.search(r"rated ([\d.]*\d)", str(text))[1])

    def answer(body):
        text = body["messages"][-1]["content"]
        if body["model"] == "judge":
            return json.dumps({"pass": rating(text) >= 0.5, "score": rating(text), "reason": "so"})
        return REPLIES[text][1] if str(text) in REPLIES else str(text)

    model.answer = answer
    model.embed = lambda text: [rating(text), math.sqrt(1 - rating(text) ** 2)]
    for name in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{name}_BASE_URL", model.url + ("/v1" if name == "OPENAI" else ""))
        monkeypatch.setenv(f"{name}_API_KEY", model.env["SIM_API_KEY"])


def init(project, files, *args):
    for path, content in files.items():
        project.write(path, content)
    return project.gate("init", next(iter(files)), *args)


def suites(project):
    tree = Folder(project.root)
    return {name: load_suite(tree, path) for name, path in find_suites(tree).items()}


def verdicts(project, *flags):
    """Whether each case passes, in order, by suite."""
    outcome = project.run("--runs", "1", *flags)
    assert outcome.report, outcome.text
    return {
        suite["name"]: {case["id"]: case["accuracy"] == 1 for case in suite["cases"]}
        for suite in outcome.report["suites"]
    }


FILES = {
    f"evals/{CONFIG}": """\
        prompts:
          - file://prompts/*.txt
          - {id: file://chat.json, label: chat}
          - file://chat.yaml
          - file://long.md
          - "Inline {{ word }} for {{ who }}"
        providers:
          - openai:gpt-4.1-mini
          - id: openai:chat:gpt-4.1
            label: warm
            config: {temperature: 0.7, max_tokens: 50, top_p: 0.9, stop: [END]}
        defaultTest: file://default.yaml
        assertionTemplates:
          short: {type: word-count, value: {max: 12}}
        tests:
          - file://cases.csv
          - file://more/*.yaml
          - file://lines.jsonl
          - description: lists multiply
            vars: {word: [one, two], who: [Al, Bo]}
            assert: [$ref: "#/assertionTemplates/short", {type: icontains, value: ONE}]
          - vars: {word: 'a "quoted"\\ word', who: "friend of {{word}}"}
            options: {disableDefaultAsserts: true}
            assert: [{type: contains, value: "{{ who }}"}]
          - vars: {word: file://word.txt}
            providers: [warm]
            prompts: [chat]
            assert: [{type: contains, value: file://word.txt}]
        scenarios:
          - config: [{vars: {who: Cy}}, {vars: {who: Di}, assert: [{type: contains, value: Cy}]}]
            tests: [{vars: {word: scene}}]
        """,
    "evals/prompts/two.txt": "First {{word}} for {{who}}\n---\nSecond\n{{word}}\n",
    "evals/chat.json": """\
        [{"role": "system", "content": "file://system.txt"},
         {"role": "user", "content": "Say {{word}} to {{who}}"}]
        """,
    "evals/chat.yaml": "- {role: system, content: Be brief.}\n- role: user\n  content: |\n"
    "    {{word}} {{who}}\n",
    "evals/system.txt": "You help {{who}}.\n",
    "evals/long.md": "# {{word}}\n---\n{{who}}\n",
    "evals/word.txt": "  from a file\n\n",
    "evals/default.yaml": "vars: {who: Eve}\nassert: [{type: not-contains, value: bad}]\n",
    "evals/cases.csv": """\
        word,__expected1,__expected2,__description,__threshold,__metadata:kind
        Nuit,icontains:nuit,,night,,a
        " padded ","contains-all: padded , Eve",not-regex:^First,,,
        bad,contains:bad,starts-with: Say,half,0.6,
        same,Second same,,,,
        near,levenshtein(1):Second near,,,,
        """,
    "evals/more/a.yaml": "- vars: {word: 1.50}\n  assert: [{type: regex, value: '1\\.5\\b'}]\n",
    "evals/more/b.yaml": "vars: {word: b}\nassert: [{type: not-contains, value: file://end.txt}]\n",
    "evals/end.txt": "Eve\n",
    "evals/lines.jsonl": '{"vars": {"word": "line"}, "assert": [{"type": "is-json"}]}\n',
}
TEMPLATES = {
    "{{ missing }}|{{ missing.deep }}|{{ none }}|{{ flag }}|{{ n }}": "|||true|2",
    "{{ rows[0].items }} {{ rows.length }} {{ numbers }}": "x 1 1,2.5",
    "as JSON {{ rows | dump }} {{ (text | load).a }}": 'as JSON [{"items":"x"}] é',
    "{% if empty %}yes{% elseif n === 2 %}two{% endif %}{% if none == null %}!{% endif %}": "yes!",
    "{% for k, v in rows[0] %}{{ loop.index }} {{ k }}={{ v }}{% endfor %}\n": "1 items=x\n",
    "{{ missing | default('d') | upper }} {{ numbers | join('-') }} {# no #}<b>": "D 1-2.5 <b>",
    "a {%- if flag %} b {% endif -%} c {% raw %}{{ n }}{% endraw %}": "a b c {{ n }}",
    "Open {{ n }} and {{ never closed": "Open {{ n }} and {{ never closed",
    "Line {{ line }}. {{ later }} {{ env.TONE }}": "Line end. {{ unknown }} dry",
}
TEMPLATE_CONFIG = {
    "prompts": list(TEMPLATES),
    "providers": ["openai:chat:sim-1"],
    "env": {"TONE": "dry"},
    "tests": [
        {
            "vars": {
                "flag": True,
                "n": 2.0,
                "empty": [],
                "numbers": [1, 2.5],
                "line": "end\n",
                "rows": [{"items": "x"}],
                "text": '{"a": "é"}',
                "later": "{{ unknown }}",
            },
            "assert": [{"type": "contains", "value": "2"}],
        }
    ],
}
SCHEMA = {"type": "object", "properties": {}, "additionalProperties": False}
SHAPE = {"type": "json_schema", "json_schema": {"name": "a", "strict": True, "schema": SCHEMA}}
PROVIDERS = [
    ("openai:gpt-4.1", {}, ("chat", 0, {"max_tokens": 1024})),
    ("openai:gpt-4.1", {"omitDefaults": True}, ("chat", None, {})),
    ("openai:gpt-4.1", {"seed": 3}, ("chat", 0, {"max_tokens": 1024, "seed": 3})),
    ("openai:chat:gpt-5.4-mini", {"temperature": 1, "max_tokens": 9}, ("chat", None, {})),
    ("openai:chat:gpt-6-luna", {"max_tokens": 9}, ("chat", None, {"max_completion_tokens": 9})),
    (
        "openai:chat:gpt-6-luna",
        {"reasoning_effort": "none"},
        ("chat", 0, {"reasoning_effort": "none"}),
    ),
    (
        "openai:chat:sim-1",
        {"response_format": SHAPE, "passthrough": {"top_k": 4}},
        ("chat", 0, {"response_format": SHAPE, "max_tokens": 1024, "top_k": 4}),
    ),
    ("openai:gpt-6-luna", {}, ("responses", None, {})),
    ("openai:responses:gpt-4.1", {}, ("responses", 0, {"max_output_tokens": 1024})),
    (
        "openai:gpt-6-luna",
        {"instructions": "Be brief.", "reasoning_effort": "low", "response_format": SHAPE},
        ("responses", None, {"reasoning": {"effort": "low"}, "response_format": SHAPE}),
    ),
    ("anthropic:messages:claude-haiku-4-5", {}, ("messages", 0, {"max_tokens": 1024})),
    ("anthropic:claude-sonnet-5", {"temperature": 1}, ("messages", None, {"max_tokens": 2048})),
]
PROVIDER_CONFIG = {
    "prompts": ["a {{word}}"],
    "providers": [
        {"id": name, "label": f"p{number:02}", "config": config}
        for number, (name, config, _) in enumerate(PROVIDERS)
    ],
    "defaultTest": {"options": {"prefix": "Before ", "suffix": " after"}},
    "tests": [{"vars": {"word": "b"}, "assert": [{"type": "contains", "value": "a b after"}]}],
}
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
PARTS = [
    {"type": "text", "text": "What is {{thing}}?"},
    {"type": "image_url", "image_url": {"url": "{{photo}}", "detail": "low"}},
]
IMAGE_FILES = {
    CONFIG: {
        "prompts": ["file://look.json"],
        "providers": ["openai:chat:sim-1"],
        "tests": [
            {
                "vars": {"thing": "this", "photo": "file://photos/*.png"},
                "assert": [{"type": "contains", "value": "is this"}],
            }
        ],
    },
    "look.json": json.dumps([{"role": "user", "content": PARTS}]),
    "photos/dot.png": PNG,
}
THINKING = {"type": "enabled", "budget_tokens": 3000}
FORMAT = {"type": "json_schema", "schema": SCHEMA}
CORRECTED = [
    ("groq:openai/gpt-oss-20b", {}, {"temperature": 0}),
    ("groq:openai/gpt-oss-20b", {"max_tokens": 9}, {"temperature": 0, "max_completion_tokens": 9}),
    (
        "groq:qwen/qwen3-32b",
        {"max_completion_tokens": 9, "reasoning_effort": "none"},
        {"temperature": 0, "max_completion_tokens": 9, "reasoning_effort": "none"},
    ),
    ("groq:llama-3.3-70b", {"max_completion_tokens": 9}, {"temperature": 0, "max_tokens": 1024}),
    (
        "anthropic:claude-haiku-4-5",
        {"thinking": THINKING},
        {"thinking": THINKING, "max_tokens": 4024},
    ),
    (
        "anthropic:claude-sonnet-5",
        {"effort": "low", "output_format": FORMAT},
        {"max_tokens": 2048, "output_config": {"effort": "low", "format": FORMAT}},
    ),
]
"""A provider, its config, and the fields that are sent."""
ROLE_LINES = "system: Be kind.\n  Hi \n\n there\nassistant: Yes\nuser:\nBye"
QUOTED_FILES = {
    CONFIG: {
        "prompts": ["Say {{text}}"],
        "providers": ["openai:chat:sim-1"],
        "tests": "file://tests.csv",
    },
    "tests.csv": 'text,__expected\n"Hi" she said,contains:Hi\n"a, ""b""" or "c",contains:a\n'
    '"x, ""y"" z",contains:x\n',
}
