"""Whether this command may run the user's code, for suites that go without it otherwise."""

from contextvars import ContextVar

MAY_RUN_CODE = ContextVar("may_run_code", default=False)
"""Set once, before any suite is loaded, so that the base commit and head are graded alike."""
