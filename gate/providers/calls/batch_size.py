"""How many replies to ask one model for in a call, based on the responses so far."""

_SINGLE_CALLS_FROM = 60
"""A failed batch adds to a penalty. At this penalty or above, only single calls are made."""
_MAX_PENALTY = 100


class BatchSize:
    """Some servers fail or time out on a batch instead of refusing it.

    Three failed batches in a row, or one that timed out, lead to single calls. Batches are tried
    again after a while, at half the size after a timeout, since the cause may be gone.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._penalty = 0

    @property
    def size(self) -> int:
        return 1 if self._penalty >= _SINGLE_CALLS_FROM else self._limit

    def answered(self, asked: int, given: int) -> None:
        if 0 < given < asked:
            self._limit = min(self._limit, given)
        self._penalty = 0 if asked > 1 else max(0, self._penalty - 1)

    def refused(self) -> None:
        """A batch was refused, but a single call for the same request succeeded."""
        self._limit = 1

    def too_many(self, asked: int) -> None:
        """A batch of two or more took too long, or its response was too large."""
        self._limit = min(self._limit, asked // 2)

    def failed(self, asked: int, *, timed_out: bool) -> None:
        if asked > 1 and timed_out:
            self.too_many(asked)
        if asked > 1:
            more = _MAX_PENALTY if timed_out else _SINGLE_CALLS_FROM // 3
            self._penalty = min(_MAX_PENALTY, self._penalty + more)
