"""Run a flow that calls models, save its replies, and stop cleanly on an interrupt."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from gate.cli.console import Console
from gate.cli.signals import interrupt_on_ending_signals
from gate.flows.sampling.replies import LiveReplies
from gate.messages import digest
from gate.providers.calls.pool import Limits, Pool
from gate.providers.saved.resume import ResumeLog, state_folder
from gate.text import count
from gate.verdict.results.check import CheckResult, Verdict

T = TypeVar("T")


class Session:
    def __init__(
        self,
        console: Console,
        limits: Limits,
        resumes: tuple[str, Path] | None = None,
        *,
        fresh: bool = False,
    ) -> None:
        """For a command that can resume, `resumes` is its name and the project's folder."""
        self._console = console
        self._resume_log = None
        if resumes:
            name = f"{resumes[0]}-{digest(str(resumes[1]))}"
            self._resume_log = ResumeLog(state_folder(os.environ), name, console.notify)
            if fresh:
                self._resume_log.discard()
        self.source = LiveReplies(
            Pool(os.environ, limits, console.notify), console, self._resume_log
        )

    def run(self, flow: Callable[[LiveReplies], Awaitable[T]]) -> T:
        """On an ending signal, cancel the running calls and raise KeyboardInterrupt."""

        async def main() -> T:
            task, loop = asyncio.current_task(), asyncio.get_running_loop()
            assert task
            with contextlib.suppress(NotImplementedError, RuntimeError):  # Windows, or a thread.
                for number in (signal.SIGINT, *interrupt_on_ending_signals()):
                    loop.add_signal_handler(number, task.cancel)
            progress = asyncio.create_task(self._show_progress())
            try:
                return await flow(self.source)
            finally:
                progress.cancel()
                await self.source.pool.close()

        try:
            return asyncio.run(main())
        except asyncio.CancelledError:
            self._console.finish()
            self.close(finished=False)
            raise KeyboardInterrupt from None
        finally:
            interrupt_on_ending_signals()  # Closing the event loop removed the handlers.
            self._console.finish()
            if self._resume_log:
                self._resume_log.close()

    def has_finished(self, result: CheckResult) -> bool:
        """Not where an error or the call limit left something for another try to measure."""
        unmeasured = result.exit_code("never") != 0
        ran_out = result.verdict is Verdict.INCONCLUSIVE and self.source.pool.ran_out
        return not (unmeasured or ran_out)

    def close(self, *, finished: bool) -> None:
        """Call this after writing the results. Only an unfinished run keeps its replies."""
        if self._resume_log is None:
            return
        source = self.source
        self._resume_log.forget(source.used if finished else source.unusable, own_too=finished)
        if not finished and self._resume_log.writable and (saved := source.used - source.unusable):
            self._console.notify(
                f"Saved {count(len(saved), 'paid sample')}. Run the same command to resume."
            )

    async def _show_progress(self) -> None:
        """Show progress every second, even when no reply arrives."""
        while True:
            await asyncio.sleep(1)
            self._console.advance()
