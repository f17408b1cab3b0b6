"""The limits on a suite's files. docs/suites.md lists them for users."""

MAX_CASES = 10_000
MAX_LABELS = 2_000
MAX_RUNS = 10_000
MAX_NESTING = 64
MAX_VALUES = 400_000
"""Values in one document, with each YAML alias counted as what it stands for."""
MAX_EXPANDED_CHARS = 50_000_000
MAX_MESSAGE_CHARS = 4_000_000
MAX_SUITE_CHARS = 500_000_000
"""All of a suite's rendered requests together."""
MAX_INCLUDES = 200
EVALUATION_SECONDS = 1.0
"""For one template, pattern or schema on one text."""
WORKBOOK_SECONDS = 20.0
