"""Noticing which git-ignored files are read while an application runs. It needs Linux's inotify."""

import asyncio
import contextlib
import ctypes
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

_READ, _MODIFIED, _MOVED_HERE, _CREATED, _IS_FOLDER = 0x1, 0x2, 0x80, 0x100, 0x40000000
_EVENT = struct.Struct("iIII")
_NOT_WALKED = (".git", "node_modules", "site-packages", "__pycache__")


def walk(top: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Each folder, its files, and the folders that are skipped: links and installed packages."""
    for name, folders, files in os.walk(top):
        folder = Path(name)
        skipped = [
            inner
            for inner in folders
            if inner in _NOT_WALKED
            or os.path.islink(folder / inner)  # noqa: PTH114 (Path's methods raise without access.)
            or os.path.exists(folder / inner / "pyvenv.cfg")  # noqa: PTH110
        ]
        folders[:] = [inner for inner in folders if inner not in skipped]
        yield folder, files, skipped


class FileReads:
    """Paths are from the root of whichever watched checkout they are in."""

    def __init__(self, tracked: Iterable[str]) -> None:
        self.tracked = frozenset(tracked)
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._folders: dict[int, tuple[Path, Path]] = {}
        self._libc = ctypes.CDLL(None)
        flags = os.O_NONBLOCK | os.O_CLOEXEC
        self._events: int = self._libc.inotify_init1(flags) if sys.platform == "linux" else -1
        if self._events >= 0:
            asyncio.get_running_loop().add_reader(self._events, self._receive)

    def watch(self, root: Path, top: Path | None = None) -> None:
        wanted = _READ | _MODIFIED | _MOVED_HERE | _CREATED
        for folder, _, _ in walk(top or root) if self._events >= 0 else ():
            number = self._libc.inotify_add_watch(self._events, os.fsencode(folder), wanted)
            self._folders[number] = root, folder

    def take(self) -> tuple[set[str], set[str]]:
        """The files that were read, and those that were written, since the last time."""
        self._receive()
        found, self._read, self._written = (self._read, self._written), set(), set()
        return found

    def close(self) -> None:
        if self._events >= 0:
            asyncio.get_running_loop().remove_reader(self._events)
            os.close(self._events)

    def _receive(self) -> None:
        with contextlib.suppress(OSError):  # No event is left.
            while data := os.read(self._events, 4096):
                while data:
                    number, kind, _, length = _EVENT.unpack_from(data)
                    name, data = data[_EVENT.size :][:length], data[_EVENT.size + length :]
                    if name and number in self._folders:
                        self._note(*self._folders[number], os.fsdecode(name.rstrip(b"\0")), kind)

    def _note(self, root: Path, folder: Path, name: str, kind: int) -> None:
        if not kind & _IS_FOLDER:
            if (path := str((folder / name).relative_to(root))) not in self.tracked:
                (self._read if kind & _READ else self._written).add(path)
        elif not kind & _READ and name not in _NOT_WALKED:
            self.watch(root, folder / name)
