"""Tallies, baselines, statistics, what to sample next, the comparison. No I/O, no clock."""
