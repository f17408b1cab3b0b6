"""Fitting a long list into a sentence."""

from collections.abc import Sequence


def list_ids(ids: Sequence[str], most: int = 8) -> str:
    return ", ".join(ids[:most]) + (f" and {len(ids) - most} more" if len(ids) > most else "")
