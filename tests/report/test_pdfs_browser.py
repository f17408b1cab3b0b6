"""A case's PDF in the blind review, in a real browser."""

import json

import pytest

from tests.report.test_review_browser import desk, report  # noqa: F401
from tests.side_by_side.support import RUDE, tickets
from tests.suites.test_pdfs import PDF

pytestmark = pytest.mark.browser


def test_a_reviewer_can_open_the_pdf_and_the_picks_name_it(desk, visit):  # noqa: F811
    desk.project.write("prompts/a.pdf", PDF)
    desk.release(cases=tickets(8, files="a.pdf"))
    page = visit(report(desk, RUDE))
    with page.expect_download() as saving:
        page.click(".review .asked a")
    assert saving.value.path().read_bytes() == PDF
    page.keyboard.press("0")
    with page.expect_download() as saving:
        page.click(".save")
    assert json.loads(saving.value.path().read_text())["files"] == ["prompts/a.pdf"]
