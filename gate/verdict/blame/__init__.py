"""Finding the part of an edit that causes a loss. benchmarks/README.md has the method."""
