"""Fills a template and seals the page: it loads nothing and runs only its own script."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from gate.report import phrases
from gate.report.blame import blame_text
from gate.report.call_cost import check_spend
from gate.report.escape import QUOTED, showable
from gate.report.html import scatter
from gate.report.html.diff import diff_lines
from gate.report.html.gallery import Gallery
from gate.report.sentences import say
from gate.report.side_by_side import reason
from gate.text import count, shorten

_PACKAGE = "gate.report.html"
_STYLE_SHEETS = ("page.css", "cases.css", "charts.css", "review.css")


def render(template: str, **values: object) -> str:
    page = _environment().get_template(template).render(values)
    return showable(page)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {}  # Saved picks keep the order of their keys.
    # The policy forbids style attributes, so every width that a bar can need is a class.
    widths = "".join(f".w{width}{{flex-grow:{width}}}" for width in range(1, 101))
    style = "".join(map(_asset, _STYLE_SHEETS)) + widths
    script = _asset("filter.js") + _asset("review.js")
    policy = (
        f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    environment.globals.update(
        style=style, Gallery=Gallery, script=script, policy=policy, phrases=phrases, plot=scatter
    )
    environment.filters.update(say=say, percent=phrases.percent, counted=count, shorten=shorten)
    environment.filters.update(weight=_weight, blame_text=blame_text, diff_lines=diff_lines)
    environment.filters.update(check_spend=check_spend, split_at_code=QUOTED.split, reason=reason)
    return environment


def _weight(cases: float) -> str:
    """A number of cases, where one may be shared among several answers."""
    return f"{cases:.0f}" if cases >= 10 or not cases else f"{max(round(cases, 1), 0.1):g}"


def _asset(name: str) -> str:
    return (files(_PACKAGE) / "assets" / name).read_text(encoding="utf-8")


def _source(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
