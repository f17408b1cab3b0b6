"""Case files as people save them."""

import csv
import io
import json

import pytest

from tests.suites.loading import first, load, refusal, sent, workbook

LABELS = "{labels: [DR-101, no, NA, 007, 1e3]}"
HEADER = ("id", "input", "expect")
ROWS = [
    ("C1", "Charged twice, at the café.", "DR-101"),
    ("C2", 'He said "no" ; £5', "no"),
    ("C3", "Two\nlines", "NA"),
    ("C4", "007", "007"),
    ("C5", "1e3", "1e3"),
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
YAML = """\
- {id: C1, input: "Charged twice, at the café.", expect: DR-101}
- {id: C2, input: He said "no" ; £5, expect: no}
- {id: C3, input: "Two\\nlines", expect: NA}
- {id: C4, input: 007, expect: 007}
- {id: C5, input: 1e3, expect: 1e3}
"""


def table(rows=(HEADER, *ROWS), delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def read(name, content):
    data = content if isinstance(content, bytes) else content.encode()
    return load({name: data}, cases=name, answer=LABELS).cases


UNTIDY = [
    ("Export of May",),
    (),
    ("Owner", " Case ID", "Complaint ", "EXPECTED LABEL"),
    *(("x", f" {name}", text + " ", f" {label.swapcase()}") for name, text, label in ROWS),
    ("", "", "", ""),
]
SAVED = {
    "plain.csv": table(),
    "bom-crlf.csv": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": table(delimiter=";").encode("cp1252"),
    "hint.csv": "sep=;\n" + table(delimiter=";"),
    "unicode.txt": table(delimiter="\t").encode("utf-16"),
    "no-mark.tsv": table(delimiter="\t").encode("utf-16-le"),
    "untidy.CSV": table(UNTIDY),
    "joined.csv": table((HEADER, *ROWS[:2], HEADER, *ROWS[2:])),
    "every-row.csv": table() + ",,\n" * 2**20,
    "padded.csv": table().replace('",', '" , '),
    "plain.xlsx": workbook([HEADER, *ROWS]),
    "untidy.xlsx": workbook(UNTIDY, lambda book: book.create_sheet("Notes").append(["x"])),
    "plain.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"data": [r | {"idx": 1, "comments": []} for r in RECORDS]}),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "plain.yaml": YAML,
    "windows.yml": YAML.replace("\n", "\r\n").encode("utf-16"),
    "keyed.yaml": "cases:\n" + YAML.replace("input", "text").replace("expect", "label"),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_cases(name):
    cases = read(name, SAVED[name])
    assert [(case.id, case.input, *case.grading.acceptable) for case in cases] == ROWS
    assert [case.fingerprint for case in cases] == [c.fingerprint for c in read("c.yaml", YAML)]


def test_an_inch_mark_does_not_disturb_later_quotes():
    cases = read("c.csv", 'input,expect\nA 5" disk,no\n"He said ""a"" , then left" ,no\n')
    assert [case.input for case in cases] == ['A 5" disk', 'He said "a" , then left']


def test_workbook_cells_read_as_they_are_shown():
    def edit(book):
        book.active["B2"].number_format = "000"
        book.active.merge_cells("B2:B3")

    cases = read("c.xlsx", workbook([("input", "expect"), (12.5, 7), ("b",)], edit))
    assert [(case.input, case.grading.expected) for case in cases] == [
        ("12.5", "007"),
        ("b", "007"),
    ]


def test_a_sheet_is_named_where_several_hold_cases():
    def edit(book):
        book.copy_worksheet(book.active).title = "May"
        book["May"]["A2"] = "from May"

    files = {"c.xlsx": workbook([("input", "expect"), ("a", "A")], edit)}
    assert "has cases on several sheets" in refusal(files, cases="c.xlsx")
    assert first(files, cases="c.xlsx::May").input == "from May"


def test_a_cell_may_list_several_labels():
    assert read("c.csv", "input,expect\na,no | NA\n")[0].grading.acceptable == ("no", "NA")


def test_known_failure_as_a_column_of_flags():
    cases = read("c.csv", "input,expect,known failure\na,no,FALSE\nb,no,no\nc,no,\nd,no,TRUE\n")
    assert [bool(case.known_failure) for case in cases] == [False, False, False, True]


def test_columns_can_be_named():
    files = {"c.csv": "Body,Class,text\nhello,b,x\n"}
    case = first(files, cases="c.csv", columns="{input: body, expect: class}")
    assert (case.input, case.grading.acceptable) == ("hello", ("B",))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "email,history,shop,expect.total\nhi,before,,5\n"),
        ("c.jsonl", '{"email": "hi", "history": "before", "shop": "", "expect": {"total": 5}}'),
    ],
)
def test_columns_fill_placeholders_and_fields(name, content):
    files = {name: content, "p.md": "{{ history }}/{{ shop }}/{{ email }}"}
    keys = {"prompt": None, "messages": "[{role: user, file: p.md}]", "input_var": "email"}
    assert sent(files, cases=name, **keys) == [("user", "before//hi")]
    assert first(files, cases=name, **keys).grading.fields == {"total": 5}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "input,expect\nHi, there,A\n", ":2: row 2: has 3 cells where the header has 2"),
        ("c.csv", 'input,expect\na,A\n"b,A\nc,A\n', ":3: has a quote that is not closed"),
        ("c.csv", "hello,A\nbye,B\n", ":1: no column is known to hold the input"),
        ("c.csv", "Ticket,Body,label\n1,a,A\n", "no column is known to hold the input"),
        ("c.csv", "Question #,Body,label\n1,a,A\n", "no column is known to hold the input"),
        ("c.csv", "input,Team\na,A\n", "as in `columns: {expect: Team}`"),
        ("c.csv", "input,class\na,A\n", "add `columns: {expect: class}`"),
        ("c.csv", "text,message,label\na,b,A\n", 'either "text" or "message" could be the `input`'),
        ("c.csv", "input,expect,Expect\na,A,B\n", 'has "expect" twice'),
        ("c.csv", "id,input\n1,a\n1,b\n", ":3: case 1: id: is already used at evals/c.csv:2"),
        ("c.csv", "input,checks\na,contains b\n", ":2: row 2: a cell cannot hold `checks`"),
        ("c.csv", "input\nсписали дважды\n".encode("cp1251"), ":2: is in an encoding other than"),
        ("c.csv", "input\né\n".encode() + b"\xe9\n", ":3: mixes UTF-8 with another encoding"),
        ("c.csv", "version https://git-lfs.github.com/spec/v1\n", "is a Git LFS pointer"),
        ("c.csv", workbook([HEADER]), "Give it the ending .xlsx"),
        ("c.xlsx", "input\na\n", "is not an xlsx workbook"),
        ("c.xlsx", workbook([("input",), ("=A9",)]), "a formula with no saved result"),
        ("c.xlsx", workbook([("input",), ("#N/A",)]), ':2: row 2: "input" holds #N/A'),
        ("c.json", '[{"input": "a", "input": "b"}]', 'repeats the key "input"'),
        ("c.json", '[{"input": "a", "expcet": "A"}]', 'Did you mean "expect"?'),
        ("c.json", '{"input": "a"}\n{"input": "b"}', "name it .jsonl"),
        ("c.jsonl", '{"input": "a"}\n{"input": "b", "Team": "A"}', "the unused ones are Team"),
        ("c.jsonl", '{"input": "a"}\n{"input": "\\ud83d"}', ":2: has half of a surrogate pair"),
        ("c.yaml", "- input: a\n---\n- input: b\n", "starts a second YAML document"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_is_ambiguous_is_refused_with_its_cause(name, content, message):
    text = refusal({name: content}, cases=name)
    assert text.startswith(f"evals/{name}")
    assert message in text


@pytest.mark.parametrize(
    ("name", "content"),
    [("c.csv", "input,Team\na,A\n"), ("c.json", '[{"input": "a", "Team": "A"}]')],
)
def test_a_misspelled_column_does_not_drop_the_expectations(name, content):
    text = refusal({name: content}, cases=name, columns="{expect: Teem}")
    assert 'has no column "Teem" for `columns.expect`. Did you mean "Team"?' in text
