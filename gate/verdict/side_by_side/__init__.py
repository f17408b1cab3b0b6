"""Judging the old reply against the new one. docs/side-by-side-method.md describes how."""
