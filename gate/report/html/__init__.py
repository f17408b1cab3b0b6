"""Results as self-contained HTML pages."""

from gate.report.html.check import check_page
from gate.report.html.history import history_page
from gate.report.html.run import run_page

__all__ = ["check_page", "history_page", "run_page"]
