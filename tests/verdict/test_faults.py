"""A quick, seeded slice of benchmarks/faults.py."""

import pytest

from benchmarks.faults import ROWS, measure


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.name}: {row.change}")
def test_each_situation_usually_ends_as_it_should(row):
    share = measure(row, 3)[0]
    assert share == round(row.target) if row.target <= 0.01 or row.target >= 0.99 else share > 0.5
