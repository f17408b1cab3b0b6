"""Check, refresh and run: the only place where the parts meet."""
