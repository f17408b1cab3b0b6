"""The signals that end a command as Ctrl-C does."""

import contextlib
import signal


def interrupt_on_ending_signals() -> list[signal.Signals]:
    """Have them raise KeyboardInterrupt, and return them. Under `nohup`, SIGHUP stays ignored."""
    numbers = [signal.SIGTERM]  # A container's first process ignores it unless it has a handler.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    with contextlib.suppress(ValueError):  # Only the main thread may set a handler.
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
    return numbers
