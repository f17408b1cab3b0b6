"""A result becomes markdown, terminal text, JSON, CSV, JUnit or HTML. No I/O."""
