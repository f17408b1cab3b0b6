"""Every figure that the README quotes equals the one in the docs page that holds it."""

import re

import pytest

from gate.suites.classes import NET_LOSS_RUNS
from gate.suites.types import Suite, Tolerance
from tests.test_docs import page

# The README's words, the page that holds the figure, and that page's words.
QUOTED = [
    (r"\((\S+ GB) download\)", "example", r"model of about (\S+ GB)"),
    (r"takes (\d+) samples per case", "method", r"threshold rule takes (\d+) samples per case"),
    (r"any drop over (\d+\.\d+)", "method", r"any drop over (\d+\.\d+)"),
    (r"false alarms under (\S+%)", "method", r"false alarms stay under (\S+%)"),
    (r"blocks up to (\S+%) of the time", "net-loss", r"even trade blocks at most (\S+%)"),
    (r"takes (\S+) times as long", "speed", r"\| `run` \|[^×]* (\S+)× the bare loop"),
    (r"(\d+)-point drop in one case", "method", r"(\d+)-point drop in one case is nearly"),
    (
        r"(\d+-point drop is caught about [^.]+)",
        "method",
        r"(\d+-point drop is caught about [^.]+)",
    ),
]
TOLERANCE = r"default tolerance of (\d+) percentage points"


def one_line(text):
    return " ".join(text.split())


def error_rates(name, first="True change"):
    """The rows of a page's table of error rates, each as a mapping from column to cell."""
    lines = re.search(rf"^\| {first}.*\n(\|.*\n)+", page(name), re.MULTILINE)[0].splitlines()
    header, _, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize(("first", "name"), [("True change", "method"), ("Real edit", "net-loss")])
def test_the_readmes_table_is_taken_from_the_full_table(first, name):
    full = {(row[first], row["Cases"]): row for row in error_rates(f"docs/{name}.md", first)}
    quoted = error_rates("README.md", first)
    assert quoted
    for row in quoted:
        assert row.items() <= full[row[first], row["Cases"]].items()


def test_the_readmes_costs_are_the_defaults_and_the_measured_ones():
    few, many, _ = (list(row.values())[3:] for row in error_rates("README.md", "Your cases"))
    unchanged = float(error_rates("docs/method.md")[0]["Prompt Gate: samples per case"])
    assert few == [str(Suite.runs), f"About {unchanged:.0f}"]
    assert many[0] == str(NET_LOSS_RUNS)
    least, most = map(float, many[1].split(" to "))
    rows = error_rates("docs/net-loss.md", "Simulated edit")
    costs = [float(row["Samples per case"]) for row in rows if row["Simulated edit"] == "None"]
    assert least <= min(costs) <= max(costs) <= most


@pytest.mark.parametrize(("in_readme", "name", "in_page"), QUOTED)
def test_a_figure_in_the_text_is_the_one_in_its_page(in_readme, name, in_page):
    (quoted,) = re.findall(in_readme, one_line(page("README.md")))
    assert set(re.findall(in_page, one_line(page(f"docs/{name}.md")))) == {quoted}


def test_the_quoted_tolerance_is_the_default():
    points = re.search(TOLERANCE, one_line(page("README.md")))[1]
    assert int(points) / 100 == Tolerance().case


def test_the_readme_has_no_figure_that_goes_unchecked():
    sections = page("README.md").split("\n## Figures\n")[1].split("\n## Docs\n")[0]
    text = one_line(re.sub(r"^\|.*", "", sections, flags=re.MULTILINE))
    for pattern in (TOLERANCE, *(in_readme for in_readme, _, _ in QUOTED)):
        text = re.sub(pattern, "", text)
    assert re.findall(r"\b\d\S*", text) == [], "Add the new figure to QUOTED."


def test_the_readmes_rows_for_no_labels_are_in_their_page():
    rows, quoted = (
        error_rates(name, "Edit") for name in ("docs/side-by-side-method.md", "README.md")
    )
    assert quoted
    assert all(any(one.items() <= row.items() for row in rows) for one in quoted)
