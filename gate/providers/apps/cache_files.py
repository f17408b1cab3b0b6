"""The files that may make up an application's cache, and whether they hold a reply."""

import contextlib
import json
import math
import re
import tempfile
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from gate.messages import Reply

_MOST_BYTES = 64 * 1024 * 1024
_HASH = re.compile(r"-?[0-9a-f][0-9a-f-]{7,}|^[0-9a-f]{2}$")


def wording(reply: Reply) -> str:
    """Its longest stretch that no way of storing it would change: one with no quote or bracket."""
    text = "\n".join([reply.text, *(f"{c.name}\n{c.arguments}" for c in reply.tool_calls)])
    return max((found.strip() for found in re.findall(r"[\w .-]+", text)), key=len, default="")[:80]


def occurrences(words: str, files: Iterable[Path], written_before: float = math.inf) -> int:
    forms = {words.encode().lower(), json.dumps(words)[1:-1].encode().lower()} - {b""}
    found = 0
    for file in files:
        with contextlib.suppress(OSError):
            if file.is_file() and file.stat().st_mtime < written_before:
                with file.open("rb") as stream:
                    found += sum(map(stream.read(_MOST_BYTES).lower().count, forms))
    return found


@dataclass(frozen=True)
class CacheFiles:
    """The git-ignored entries of one folder whose names fit a pattern."""

    folder: PurePosixPath
    pattern: str
    shown: str = field(compare=False)

    @classmethod
    def around(cls, file: str, inputs: Iterable[str]) -> "CacheFiles":
        """A file with its journals, or all those that are named after a request as it is."""
        path = PurePosixPath(file)
        for part in (*reversed(path.parents), path):
            if len(pieces := _HASH.split(part.name)) > 1:
                pattern = "[0-9a-f-]+".join(map(re.escape, pieces))
                return cls(part.parent, pattern, str(part.with_name("*".join(pieces))))
        if (stem := _letters(path.stem)) and any(_letters(text) == stem for text in inputs):
            return cls(path.parent, f".*{re.escape(path.suffix)}", str(path.with_stem("*")))
        return cls(path.parent, f"{re.escape(path.stem)}([.-].*)?", file)

    def has(self, file: str) -> bool:
        path = PurePosixPath(file)
        parts = (part for part in (path, *path.parents) if part.parent == self.folder)
        return any(re.fullmatch(self.pattern, part.name) for part in parts)

    def files(self, root: Path, tracked: Set[str]) -> list[Path]:
        return [
            file for entry in self._entries(root, tracked) for file in (entry, *entry.rglob("*"))
        ]

    def set_aside(self, root: Path, tracked: Set[str]) -> Path:
        """Move them into a new folder beside `root`, which must be a temporary checkout."""
        aside = Path(tempfile.mkdtemp(dir=root.parent))
        for entry in self._entries(root, tracked):
            entry.rename(aside / entry.name)
        return aside

    def _entries(self, root: Path, tracked: Set[str]) -> list[Path]:
        if not (root / self.folder).resolve().is_relative_to(root):  # A link leads to the user's.
            return []

        start = "".join(f"{part}/" for part in self.folder.parts)
        kept = {path[len(start) :].partition("/")[0] for path in tracked if path.startswith(start)}
        entries = (root / self.folder).glob("*")
        return [e for e in entries if re.fullmatch(self.pattern, e.name) and e.name not in kept]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
