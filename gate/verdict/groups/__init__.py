"""Groups of cases: who is in one, how it moved, and whether that is a fall."""
