"""Every figure that the manual quotes from a benchmark equals the one beside its method."""

import re

import pytest

from gate.suites.classes import FIRST_TOTAL, NET_LOSS_RUNS
from gate.suites.types import Suite, Tolerance
from tests.test_docs import page

BENCHMARKS = "benchmarks/README.md"
RULES = "docs/when-it-blocks.md"
# The README's words, and those of the benchmarks.
QUOTED = [
    (r"\((\S+ GB) download\)", r"model of about (\S+ GB)"),
    (r"false alarms under (\S+%)", r"false alarms stay under (\S+%)"),
    (r"blocks up to (\S+%) of the time", r"even trade blocks at most (\S+%)"),
    (r"(\d+)-point drop in one case", r"(\d+)-point drop in one case is nearly"),
    (r"(\d+-point drop is caught about [^.]+)", r"(\d+-point drop is caught about [^.]+)"),
]
TOLERANCE = r"default tolerance of (\d+) percentage points"
# For each policy: its table's first column, the column of blocks, and its harmless row.
TABLES = {
    "`any_case`": ("True change", "Prompt Gate: blocks", "None"),
    "`net_loss`": ("Real edit", "`net_loss` blocks", "Harmless"),
    "`side_by_side`": ("Edit | Judge", "Blocks", "Labels: harmless"),
}
HARMS = {
    ("`any_case`", "One case falls from 100% to 60%"): "One case 1 → 0.6",
    ("`net_loss`", "5 to 10 points overall"): "Loses 5-10",
    ("`side_by_side`", "5 to 10 points overall"): "Labels: loses 5-10",
}


def one_line(text):
    return " ".join(text.split())


def table(name, start):
    """The rows of the first table with such a header, each as a mapping from column to cell."""
    found = re.search(rf"^\| {re.escape(start)}.*\n(\|.*\n)+", page(name), re.MULTILINE)
    lines = found[0].splitlines()
    header, _, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_readmes_table_is_taken_from_the_full_tables():
    quoted = table("README.md", "Policy")
    assert {row["Policy"] for row in quoted} == set(TABLES)
    for row in quoted:
        start, blocks, harmless = TABLES[row["Policy"]]
        rows = (full for full in table(BENCHMARKS, start) if full["Cases"] == row["Cases"])
        rates = {next(iter(full.values())): full[blocks] for full in rows}
        assert row["Harmless edit"] == rates[harmless]
        assert row["Harmful edit"] == rates[HARMS[row["Policy"], row["The harm"]]]


def test_the_costs_are_the_defaults_and_the_measured_ones():
    few, many, _ = (list(row.values())[-1] for row in table(BENCHMARKS, "Policy | Samples"))
    unchanged = float(table(BENCHMARKS, "True change")[0]["Prompt Gate: samples per case"])
    assert few == f"About {unchanged:.0f}"
    least, most = map(float, many.split(" to "))
    rows = table(BENCHMARKS, "Simulated edit")
    costs = [float(row["Samples per case"]) for row in rows if row["Simulated edit"] == "None"]
    assert least <= min(costs) <= max(costs) <= most
    runs = f"Default: {Suite.runs}. Under `net_loss` it is {NET_LOSS_RUNS},"
    assert runs in page("docs/suites.md")


@pytest.mark.parametrize(("in_readme", "in_benchmarks"), QUOTED)
def test_a_figure_in_the_text_is_the_measured_one(in_readme, in_benchmarks):
    (quoted,) = re.findall(in_readme, one_line(page("README.md")))
    assert set(re.findall(in_benchmarks, one_line(page(BENCHMARKS)))) == {quoted}


def test_the_quoted_tolerances_are_the_defaults():
    points = re.search(TOLERANCE, one_line(page("README.md")))[1]
    assert int(points) / 100 == Tolerance().case
    listed = {row["Key"].strip("`"): row["Default"] for row in table(RULES, "Key")}
    defaults = {key: str(value) for key, value in vars(Tolerance()).items()}
    assert listed == defaults | {"total": f"None; `init` writes {FIRST_TOTAL}"}


def test_the_readme_has_no_figure_that_goes_unchecked():
    sections = page("README.md").split("\n## Figures\n")[1].split("\n## Docs\n")[0]
    text = one_line(re.sub(r"^\|.*", "", sections, flags=re.MULTILINE))
    for pattern in (TOLERANCE, *(in_readme for in_readme, _ in QUOTED)):
        text = re.sub(pattern, "", text)
    assert re.findall(r"\b\d\S*", text) == [], "Add the new figure to QUOTED."
