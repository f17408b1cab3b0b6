"""Judging the old reply against the new one. benchmarks/README.md describes how."""
