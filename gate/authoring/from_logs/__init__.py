"""Suites and cases from a log of production calls."""
