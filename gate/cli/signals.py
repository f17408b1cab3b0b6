"""Stopping when asked to."""

import contextlib
import signal


def stop_on_sigterm() -> None:
    """A container's first process ignores SIGTERM unless it has a handler."""
    with contextlib.suppress(ValueError):  # Only the main thread may set one.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
