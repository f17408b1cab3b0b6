"""Each call once, though a logger may spread it over several records, or log it at two levels."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path

from gate.logs.envelopes import entries
from gate.logs.files import read_values
from gate.logs.spans import TURNS
from gate.logs.types import Entry, Reason, first

JOIN_CHARS = 10_000_000
"""How far apart the records of one call may be."""
_REMEMBERED = 50_000

Placed = tuple[Entry, Path, int]


def read_entries(files: Sequence[Path], advance: Callable[[int], object]) -> Iterator[Placed]:
    """Each comes with its file and line."""
    recent, position = _Recent(), 0
    for path in files:
        for value, line, size in read_values(path, advance):
            position += size
            for entry in [Entry("", {}, skip=value)] if type(value) is Reason else entries(value):
                if not (entry.id and recent.hold((entry, path, line), position)):
                    yield entry, path, line
            if recent.held:
                yield from recent.release(position - JOIN_CHARS)
    yield from recent.release(position + 1)


class _Recent:
    """A framework and the client under it may each log a call. The innermost with messages wins."""

    def __init__(self) -> None:
        self.held: OrderedDict[str, tuple[Placed, int]] = OrderedDict()
        self._is_wrapper: OrderedDict[str, bool] = OrderedDict()
        """Spans that are around a call, and calls that have been released."""

    def hold(self, placed: Placed, position: int) -> bool:
        """False for another call with a held one's id, as when two batches use the same ids."""
        entry = self.held.setdefault(str(placed[0].id), (placed, position))[0][0]
        if entry is not placed[0] and not _join(entry, placed[0]):
            return False
        if first(entry.body, *TURNS) or self._is_wrapper.get(str(entry.id)):
            while entry.parent and not self._is_wrapper.get(parent := str(entry.parent)):
                self._is_wrapper[parent] = True
                entry = self.held[parent][0][0] if parent in self.held else entry
        return True

    def release(self, before: int) -> Iterator[Placed]:
        while self.held and next(iter(self.held.values()))[1] < before:
            name, (placed, _) = self.held.popitem(last=False)
            entry, parent = placed[0], str(placed[0].parent)
            is_inside = parent in self.held or self._is_wrapper.get(parent) is False
            is_bare = entry.is_call and is_inside and not first(entry.body, *TURNS)
            if not (self._is_wrapper.setdefault(name, False) or is_bare):
                yield placed
        while len(self._is_wrapper) > _REMEMBERED:
            self._is_wrapper.popitem(last=False)


def _join(kept: Entry, more: Entry) -> bool:
    old, new = first(kept.body, *TURNS), first(more.body, *TURNS)
    if old and new and old != new:
        if more.is_call:
            return False
        if isinstance(old, list) and isinstance(new, list):  # An event for each message.
            more.body["messages"] = [*old, *new]
    more.body = kept.body | more.body
    for name in (item.name for item in fields(Entry)):
        setattr(kept, name, getattr(more, name) or getattr(kept, name))
    return True
