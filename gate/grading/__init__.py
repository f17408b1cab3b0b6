"""A reply becomes a graded sample."""
