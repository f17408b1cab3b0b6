"""Judging the old reply against the new one. docs/side-by-side.md describes the method."""
