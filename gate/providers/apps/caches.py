"""Keeping an application from answering out of a git-ignored file that earlier calls filled.

A file is suspected when the application reads it and it holds a reply. A trial in a temporary
checkout then tells a cache from the rest: a call does not write an index again, and a repeat adds
to a log. Once a cache is found, calls run in that checkout, and it is emptied before each repeat.
"""

import asyncio
import contextlib
import math
import re
import shutil
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace

from gate.errors import MeasureError
from gate.messages import Reply, Request
from gate.providers.apps.cache_files import CacheFiles, occurrences, wording
from gate.providers.apps.file_reads import FileReads
from gate.providers.apps.processes import AppFailed
from gate.providers.apps.runner import Answer, Runner, what_is_asked
from gate.providers.backend import Retryable

_CODE_OR_KEYS = re.compile(r".*\.(pyc?|[cm]?[jt]s|rb|sh|jar|class|so|map)|(.*/)?\.env[^/]*")
_MOST_SEARCHES = 20
"""A file that holds none of so many different replies is left alone until it is written."""
_MOST_TRIALS = 8


class CacheGuard:
    def __init__(
        self, runner: Runner, reads: FileReads, mirror: Callable[[], Awaitable[Runner]]
    ) -> None:
        self.runner = self._first_runner = runner
        self._temporary = runner if runner.checkout else None
        self._mirror = mirror
        self._reads = reads
        self._searched: dict[str, set[str]] = {}
        """Each file that was read, with the words that it does not hold."""
        self._tried: list[CacheFiles] = []
        self._emptied: list[CacheFiles] = []
        self._out_of_reach: list[CacheFiles] = []
        """Caches in the user's checkout that a temporary one does not keep it from."""
        self._inputs: dict[str, str] = {}
        self._served: set[str] = set()
        """The requests since the caches were last emptied."""
        self._running: set[asyncio.Event] = set()
        self._between_turns: dict[str | None, asyncio.Event] = {}
        self._door = asyncio.Lock()
        """While it is held, no call starts."""
        if not runner.service or runner.service.server:  # A deployed one has no files here.
            reads.watch(runner.place.root)

    async def call(self, request: Request) -> Answer | None:
        """None if the reply may be from a cache, and another call would avoid that."""
        asked, conversation = what_is_asked(request), request.params.get("conversation_id")
        is_later = conversation in self._between_turns
        # A conversation runs from its first turn to its last, and no process is stopped meanwhile.
        async with contextlib.nullcontext() if is_later else self._door:
            is_repeat = asked in self._served
            if is_repeat and self._emptied and not is_later:
                await self._start_afresh()
            self._served.add(asked)
            self._inputs[asked] = request.params["input"]
            self._running.add(done := self._between_turns.pop(conversation, asyncio.Event()))
        known, started, answer = len(self._emptied), time.time(), None
        try:
            answer = await self.runner.call(request)
        finally:
            if answer and request.params.get("turns_left"):
                self._between_turns[conversation] = done
            else:
                self._running.discard(done)
                done.set()
        if answer is None:
            return None
        (reply,) = answer[0].replies
        words = wording(reply)
        as_cached = replace(answer[0], replies=(replace(reply, cached=True),)), answer[1]
        if done.is_set() and self._suspect(words):
            async with self._door:
                while known == len(self._emptied) and (suspect := self._suspect(words)):
                    await self._examine(suspect, request)
        if known < len(self._emptied):
            return as_cached if is_later else None
        for cache in self._out_of_reach:
            files = cache.files(self._first_runner.place.root, self._reads.tracked)
            if occurrences(words, files, math.inf if is_repeat else started):
                return as_cached
        return answer

    async def stop_if_idle(self) -> bool:
        """A later call starts its processes again."""
        if self._running or self._door.locked():
            return False
        async with self._door:
            await self.runner.stop()
        return True

    def notices(self, name: str) -> Iterator[str]:
        remedy = "Turn that cache off while Prompt Gate runs it."
        for cache in self._emptied:
            yield (
                f"The application {name} keeps a cache of its replies in {cache.shown}. It was run "
                f"in a temporary copy without that, which is slower. {remedy}"
            )
        for cache in self._out_of_reach:
            yield (
                f"The application {name} may be answering from the cache in {cache.shown}, which "
                f"would hide what an edit does. {remedy} Then run `prompt-gate refresh --all`."
            )
        if self.runner.function and self.runner.function.has_remembered and not self._out_of_reach:
            yield (
                f"The application {name} may be answering from a cache: a repeat did less work "
                "than the first call. Repeats were run in new processes, which is slower, and "
                f"avoids only a cache in memory. {remedy}"
            )

    def _suspect(self, words: str) -> CacheFiles | None:
        self._note_reads()
        for file, missing in self._searched.items() if len(self._tried) < _MOST_TRIALS else ():
            if words in missing or len(missing) >= _MOST_SEARCHES:
                continue
            if not any(cache.has(file) for cache in self._tried) and occurrences(
                words, [self.runner.place.root / file]
            ):
                return CacheFiles.around(file, self._inputs.values())
            missing.add(words)
        return None

    def _note_reads(self) -> set[str]:
        read, written = self._reads.take()
        for file in sorted(read - self._searched.keys() | written & self._searched.keys()):
            if not _CODE_OR_KEYS.fullmatch(file):
                self._searched[file] = set()
        return read

    async def _examine(self, suspect: CacheFiles, request: Request) -> None:
        await self._start_afresh()
        try:
            if self._temporary is None:
                self._temporary = await self._mirror()
                self._reads.watch(self._temporary.place.root)
            is_cache = await self._trial(self._temporary, suspect, request)
        except MeasureError:
            is_cache = None
        self._tried.append(suspect)
        if is_cache and self._temporary:
            self.runner = self._temporary
            self._emptied.append(suspect)
        elif is_cache is None and "cache" in suspect.shown.lower():
            self._out_of_reach.append(suspect)

    async def _trial(self, runner: Runner, suspect: CacheFiles, request: Request) -> bool | None:
        """Whether one call fills it and the next is answered from it. None if we cannot tell."""
        root, tracked = runner.place.root, self._reads.tracked

        async def ask() -> tuple[Reply, int]:
            try:
                answer = await runner.call(request)
            finally:
                await runner.stop()
            assert answer  # A new worker has nothing to remember.
            (reply,) = answer[0].replies
            return reply, occurrences(wording(reply), suspect.files(root, tracked))

        aside, is_cache, unknown = suspect.set_aside(root, tracked), False, False
        self._note_reads()
        with contextlib.suppress(AppFailed, Retryable):
            first, stored = await ask()
            if stored:
                second, now_stored = await ask()
                is_cache = second == first and 0 < now_stored <= stored
            elif not suspect.files(root, tracked):  # What it read must then be the user's.
                unknown = any(map(suspect.has, self._note_reads()))
        for cache in (suspect, *self._emptied):
            shutil.rmtree(cache.set_aside(root, tracked))
        for entry in () if is_cache else aside.iterdir():
            shutil.move(entry, root / suspect.folder)
        return None if unknown or (runner.checkout and runner.checkout.refusal()) else is_cache

    async def _start_afresh(self) -> None:
        for done in list(self._running):
            while not done.is_set():
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(done.wait(), self.runner.seconds)
                if done in self._between_turns.values():  # Its next turn may never come.
                    self._running.discard(done)
                    break
        await self.runner.stop()
        for cache in self._emptied:  # With any of these, the runner is the temporary one.
            shutil.rmtree(cache.set_aside(self.runner.place.root, self._reads.tracked))
            self._served.clear()
