"""Keeping each paid reply on disk as it arrives, so that an interrupted command can resume."""

import contextlib
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TextIO

from gate.errors import InputError
from gate.exchange import Reply
from gate.providers.recorded import Key, Replies, header_line, parse_replies, reply_line

MAX_AGE_SECONDS = 24 * 3600
"""Older replies may no longer be what the provider would say."""


def state_folder(env: Mapping[str, str]) -> Path:
    if chosen := env.get("PROMPT_GATE_STATE_DIR"):
        return Path(chosen)
    return Path(env.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "prompt-gate" / "unfinished"


class Journal:
    def __init__(self, path: Path, notify: Callable[[str], None]) -> None:
        self._path = path
        self._notify = notify
        self._file: TextIO | None = None
        self._unwritable = False

    def load(self) -> Replies:
        with contextlib.suppress(OSError, InputError, KeyError, TypeError):
            saved = parse_replies(self._path.read_bytes(), str(self._path), "journal", lenient=True)
            if time.time() - saved.header["started"] < MAX_AGE_SECONDS:
                return saved
        self.discard()
        return Replies()

    def add(self, key: Key, index: int, reply: Reply) -> None:
        if self._unwritable:
            return
        try:
            self._file = self._file or self._open()
            self._file.write(reply_line(key, index, reply))
        except OSError as error:
            self._unwritable = True
            self._notify(
                f"Cannot write {self._path} ({error.strerror}), so this run could not be resumed. "
                "Set PROMPT_GATE_STATE_DIR to a writable folder."
            )

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with contextlib.suppress(OSError):
                file.close()

    def discard(self) -> None:
        self.close()
        with contextlib.suppress(OSError):
            self._path.unlink()

    def _open(self) -> TextIO:
        self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        resuming = self._path.exists()
        file = self._path.open("a", encoding="utf-8", buffering=1)
        file.write("\n" if resuming else header_line({"kind": "journal", "started": time.time()}))
        return file
