"""The commands and their flags."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from gate import __version__
from gate.messages import Api
from gate.suites.limits import MAX_CASES
from gate.suites.types import CaseClass

FAIL_ON = ("regression", "inconclusive", "never")
ON_OUTAGE = ("fail", "warn")
_EXIT_CODES = "exit codes: 0 pass, 1 regression, 2 bad input or configuration, 3 could not measure"
_LOGS = "files or folders of logged model calls"

Parser = argparse.ArgumentParser


def number(kind: Callable[[str], float], least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if least <= (value := kind(text)) <= most:
                return value
        except ValueError:
            pass
        what = "a whole number" if kind is int else "a number"
        raise argparse.ArgumentTypeError(
            f"should be {what} from {least:,} to {most:,}, not {text!r}"
        )

    return parse


CONCURRENCY = number(int, 1, 512)
MAX_CALLS = number(int, 0, 10**9)
RUNS = number(int, 1, 10_000)
TEMPERATURE = number(float, 0, 2)
TIMEOUT = number(float, 0.1, 3600)


class _OneValue(argparse.Action):
    """Refuses a second value for a flag. By default, argparse would drop the first one."""

    def __call__(
        self, parser: Parser, args: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        first = vars(args).setdefault("_given", {}).setdefault(self.dest, value)
        if first != value:
            remedy = "Keep one."
            if self.dest in ("model", "provider"):
                remedy = "To compare models, run `prompt-gate compare --model A --model B`."
            parser.error(f"{flag} takes one value, and was given {first} and {value}. {remedy}")
        setattr(args, self.dest, value)


def build_parser() -> Parser:
    parser = Parser(
        prog="prompt-gate",
        description="Fail a pull request when a prompt edit really makes the model worse.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary, adders in (
        ("init", "start a suite and a workflow from logs, or an existing prompt", [_init, _logs]),
        ("import", "add the calls in a newer log to a suite", [_import, _logs]),
        (
            "check",
            "compare the working tree with the default branch",
            [_base, _verdict, _cases, _failed, _shard, _resume],
        ),
        ("refresh", "record the baselines that are missing or stale", [_refresh, _outage, _resume]),
        (
            "run",
            "measure accuracy and stability, with no baseline",
            [_run, _classes, _cases, _resume],
        ),
        (
            "compare",
            "run other models or prompts beside the suite's own",
            [_compare, _cases, _resume],
        ),
        ("audit", "measure how often a judge agrees with a person's picks", [_audit, _resume]),
        ("validate", "look for mistakes in the files, without calling a model", [_base]),
        (
            "merge",
            "combine the files of `check --shard` into one verdict",
            [_merge, _base, _verdict],
        ),
        ("pin", "add a production failure to a suite as a regression case", [_pin]),
        ("history", "show each baseline's accuracy and stability over time", [_history]),
        ("schema", "print the JSON Schema of suites or cases, for editors", [_schema]),
        ("demo", "catch and repair a harmful edit on a small local model, with no key", [_demo]),
        ("action", "run as the GitHub Action, with settings from INPUT_* and GITHUB_*", []),
    ):
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.register("action", None, _OneValue)
        for add in adders:
            add(command)
    return parser


def _repeated(parser: Parser, flag: str, what: str, **options: Any) -> None:
    text = f"{what} (can be repeated)"
    parser.add_argument(flag, action="append", default=[], help=text, **options)


def _suites(parser: Parser) -> None:
    _repeated(parser, "--suite", "use only this suite", metavar="NAME")


def _classes(parser: Parser) -> None:
    kinds = [kind.value for kind in CaseClass]
    _repeated(parser, "--class", "use only cases of this class", dest="classes", choices=kinds)


def _cases(parser: Parser) -> None:
    _repeated(parser, "--case", "use only this case", metavar="ID")
    _repeated(parser, "--tag", "use only cases with this tag", metavar="NAME")


def _failed(parser: Parser) -> None:
    parser.add_argument(
        "--failed", action="store_true", help="use only cases that blocked last time"
    )


def _limits(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--concurrency", metavar="N", type=CONCURRENCY, default=8, help="parallel calls (default 8)"
    )
    add("--max-calls", metavar="N", type=MAX_CALLS, help="make no more calls than this")
    add(
        "--timeout",
        metavar="SECONDS",
        type=TIMEOUT,
        default=60.0,
        help="time limit per call (default 60)",
    )


def _calls(parser: Parser) -> None:
    _limits(parser)
    add = parser.add_argument
    add("--run-apps", action="store_true", help="let suites run your application and checks")
    add("--python", metavar="PROGRAM", help="the Python for app functions (default: on the path)")
    add("--url", help="the deployed service to measure, such as a preview")
    add("--base-url", metavar="URL", help="the base's deployed service, as a check's control")


def _files(parser: Parser, **reports: str) -> None:
    for name, what in reports.items():
        parser.add_argument(f"--{name}", metavar="FILE", type=Path, help=f"write {what}")


def _outage(parser: Parser) -> None:
    parser.add_argument(
        "--on-outage", choices=ON_OUTAGE, default="fail", help="with warn, exit 0 instead of 3"
    )


def _resume(parser: Parser) -> None:
    parser.add_argument("--fresh", action="store_true", help="do not resume an interrupted run")


def _base(parser: Parser) -> None:
    _suites(parser)
    _classes(parser)
    parser.add_argument(
        "--base", metavar="REF", help="what to compare with (default: the default branch)"
    )
    parser.add_argument("--all", action="store_true", help="run unchanged cases too, to see drift")


def _verdict(parser: Parser) -> None:
    _files(parser, json="JSON", markdown="the comment", html="an HTML report", junit="JUnit XML")
    parser.add_argument(
        "--fail-on", choices=FAIL_ON, default="regression", help="which verdict exits 1"
    )
    _outage(parser)
    parser.add_argument(
        "--accept", action="store_true", help="pass even with a loss, because it is intended"
    )
    _files(parser, patch="a patch that undoes the cause of a loss")
    parser.add_argument("--no-blame", action="store_true", help="do not search for that cause")
    _calls(parser)


def _shard(parser: Parser) -> None:
    add = parser.add_argument
    add("--shard", metavar="I/N", help="measure part I of N of the cases, for `merge`")
    add("--shard-file", metavar="FILE", type=Path, help="default: shard-I-of-N.jsonl")


def _merge(parser: Parser) -> None:
    parser.add_argument(
        "shards", metavar="PATH", type=Path, nargs="+", help="shard files or folders"
    )


def _refresh(parser: Parser) -> None:
    _suites(parser)
    add = parser.add_argument
    add("--all", action="store_true", help="also record baselines that are up to date")
    add("--push", action="store_true", help="measure the branch on origin, and commit to it")
    add("--branch", metavar="NAME", help="the branch to push to (default: the current one)")
    add("--accept", action="store_true", help="count later losses from today's level")
    _calls(parser)


def _run(parser: Parser) -> None:
    _suites(parser)
    add = parser.add_argument
    add("--runs", metavar="N", type=RUNS, help="samples per case")
    _repeated(
        parser, "--temperature", "override the suite's temperature", metavar="T", type=TEMPERATURE
    )
    add("--provider", metavar="NAME", help="override the suite's provider")
    add("--model", metavar="NAME", help="override the suite's model")
    _files(parser, csv="a CSV row per case", json="JSON", html="an HTML report", junit="JUnit XML")
    replies = parser.add_mutually_exclusive_group()
    replies.add_argument("--record", metavar="FILE", type=Path, help="save the replies")
    replies.add_argument("--replay", metavar="FILE", type=Path, help="use saved replies, offline")
    _calls(parser)


def _compare(parser: Parser) -> None:
    text = "a model to try, such as NAME,provider=groq,prices=1/4"
    _repeated(parser, "--model", text, metavar="NAME[,KEY=VALUE...]")
    _repeated(parser, "--prompt", "a prompt to try with the suite's own model", metavar="FILE")
    _suites(parser)
    parser.add_argument("--runs", metavar="N", type=RUNS, help="samples per case")
    _files(parser, json="JSON", markdown="Markdown", html="an HTML report with a plot")
    _calls(parser)


def _audit(parser: Parser) -> None:
    add = parser.add_argument
    add("--picks", metavar="FILE", type=Path, required=True, help="as the HTML report saves them")
    text = "a judge to try in place of the suite's, such as NAME,prices=1/4"
    _repeated(parser, "--model", text, metavar="NAME[,KEY=VALUE...]")
    add("--suite", metavar="NAME", help="whose judge and rubric to use, if there are several")
    _files(parser, json="JSON")
    _limits(parser)


def _init(parser: Parser) -> None:
    add = parser.add_argument
    source = parser.add_mutually_exclusive_group().add_argument
    source("prompt", metavar="PROMPT_FILE", nargs="?", help="a file, or FILE::NAME for a part")
    source("--command", dest="app_command", metavar="COMMAND", help="gate the app that this runs")
    source("--function", metavar="FILE.py::NAME", help="gate this Python function")
    add("--watch", metavar="PATTERN", action="append", default=[], help="files of the app")
    cases = parser.add_mutually_exclusive_group().add_argument
    cases("--cases", metavar="FILE", help="CSV, TSV, xlsx, JSON, JSONL or YAML")
    cases("--logs", metavar="PATH", type=Path, nargs="+", action="extend", help=_LOGS)
    add("--model", metavar="NAME", help="production's model, unless the prompt's file names it")
    add("--provider", metavar="NAME", help="default: openai")
    add("--api", choices=get_args(Api), help="default: chat, or messages for anthropic")
    add("--temperature", metavar="T", type=TEMPERATURE, help="production's temperature")
    add("--judge", metavar="MODEL", help="compares old replies with new, so cases need no answers")
    add("--name", metavar="NAME", help="the suite's name (default: taken from the prompt's name)")
    add("--field", metavar="PATH", help="where the answer is in a JSON reply")
    add("--template", choices=("plain", "format", "jinja"), help="how placeholders are written")
    add("--input-column", metavar="NAME", help="the column that holds the input")
    add("--expect-column", metavar="NAME", help="the column that holds the expected answer")
    add("--action", metavar="OWNER/REPO@REF", help="where the workflow finds Prompt Gate")


def _import(parser: Parser) -> None:
    parser.add_argument("logs", metavar="FILE", type=Path, nargs="+", help=_LOGS)
    parser.add_argument("--suite", metavar="NAME", help="the suite to add to, if there are several")


def _logs(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--limit",
        metavar="N",
        type=number(int, 1, MAX_CASES),
        help="most cases from the logs (default 500)",
    )
    add("--no-redact", action="store_true", help="keep the personal details and keys in the logs")


def _pin(parser: Parser) -> None:
    add = parser.add_argument
    add("--suite", metavar="NAME", help="the suite to add to, if there are several")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--input", metavar="TEXT", help="the input that failed")
    source.add_argument(
        "--input-file", metavar="FILE", help="read the input from a file (- for stdin)"
    )
    add("--expect", metavar="LABEL", action="append", default=[], help="an acceptable answer")
    add("--contains", metavar="TEXT", action="append", default=[], help="text the reply must have")
    add("--not-contains", metavar="TEXT", action="append", default=[], help="text it must not have")
    add("--var", metavar="NAME=VALUE", action="append", default=[], help="a placeholder's value")
    add("--id", metavar="ID", help="default: made from the input")


def _history(parser: Parser) -> None:
    _suites(parser)
    _files(parser, html="an HTML report with a plot")


def _schema(parser: Parser) -> None:
    parser.add_argument("kind", choices=("suite", "cases"), nargs="?", default="suite")


def _demo(parser: Parser) -> None:
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help="keep the repository here")
