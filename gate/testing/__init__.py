"""The machinery of the pytest plugin, imported when a test first needs it."""
