"""Everything that we print or write goes through here, with keys removed."""

import contextlib
import errno
import os
import re
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TextIO

from gate.atomic_write import write_atomically
from gate.providers.secrets import header_secrets, hide_keys
from gate.report.escape import log

_SECRET = re.compile(r".*_API_KEY|INPUT_GITHUB.TOKEN|GITHUB_TOKEN|GH_TOKEN|HF_TOKEN")
_QUIET_SECONDS = 10
_ASCII_SIGNS = str.maketrans("→×·–…", ">x|-~")
"""Replacements for a terminal without Unicode. Each is one character, so tables stay aligned."""


class Console:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._secrets = {value.strip() for name, value in env.items() if _SECRET.fullmatch(name)}
        headers = (value for name, value in env.items() if name.endswith("_CUSTOM_HEADERS"))
        self._secrets.update(header_secrets("\n".join(headers)))
        self._bar: Any = None
        self._done = self._wanted = 0
        self._last_message_at = time.monotonic() - _QUIET_SECONDS / 2

    def hide(self, text: str) -> str:
        return hide_keys(text, self._secrets)

    def say(self, text: str) -> None:
        self.finish()
        self._print(log(text), sys.stdout)

    def command(self, line: str) -> None:
        """Print a workflow command. It is not escaped, because the runner must read it."""
        self._print(line, sys.stdout)

    def notify(self, text: str) -> None:
        if self._bar is not None:
            self._bar.clear()
        self._print(log(text), sys.stderr)

    def write(self, path: Path, text: str) -> None:
        write_atomically(path, self.hide(text))

    def advance(self, done: int = 0, *, wanted: int = 0) -> None:
        """Show progress: a bar on a terminal, or a line every few seconds in a log."""
        self._done += done
        self._wanted += wanted
        if wanted or not self._wanted:
            return
        if self._bar is None and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(
                desc="Sampling",
                unit=" samples",
                total=self._wanted,
                initial=self._done - done,
                leave=False,
                dynamic_ncols=True,
                miniters=0,
                smoothing=0,
            )
        if self._bar is not None:
            self._bar.total = self._wanted
            self._bar.update(done)
        elif time.monotonic() - self._last_message_at > _QUIET_SECONDS:
            self._last_message_at = time.monotonic()
            self.notify(
                f"Sampling: {self._done:,} of the {self._wanted:,} requested samples are done."
            )

    def finish(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar, self._done, self._wanted = None, 0, 0

    def _print(self, text: str, stream: TextIO) -> None:
        encoding = stream.encoding or "utf-8"
        shown = self.hide(text)
        if not encoding.lower().startswith("utf"):
            shown = shown.translate(_ASCII_SIGNS)
        shown = shown.encode(encoding, "replace").decode(encoding)
        try:
            print(shown, file=stream, flush=True)
        except OSError as error:
            # A closed pipe, as after `| head`, or a closed terminal must not change the exit code,
            # now or at the interpreter's last flush.
            if not isinstance(error, BrokenPipeError) and error.errno != errno.EIO:
                raise
            with contextlib.suppress(OSError), Path(os.devnull).open("w") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())
