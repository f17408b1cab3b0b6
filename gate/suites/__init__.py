"""Suites and cases: their types, loading them from a tree of files, rendering requests."""
