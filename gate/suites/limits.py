"""The limits on a suite's files. docs/suites.md lists them for users."""

MAX_CASES = 10_000
MAX_LABELS = 2_000
MAX_RUNS = 10_000
MAX_LINES = 1_100_000
"""Enough for an export of a whole spreadsheet, including its empty rows."""
MAX_COLUMNS = 1_000
MAX_CODE_CHARS = 1_000_000
MAX_CODE_LINES = 20_000
CODE_SECONDS = 5.0
"""For a file of code that holds a prompt."""
MAX_PATTERN_CHARS = 10_000
MAX_NESTING = 64
MAX_VALUES = 250_000
"""Values in one document, counted after YAML aliases are expanded."""
MAX_EXPANDED_CHARS = 50_000_000
MAX_MESSAGE_CHARS = 4_000_000
MAX_SUITE_CHARS = 500_000_000
"""All of a suite's rendered requests together."""
MAX_IMAGES = 20
MAX_IMAGE_BYTES = 20_000_000
"""For the images and PDFs of one case. Once encoded, they fit in the 32 MB that Anthropic takes."""
MAX_INCLUDES = 200
EVALUATION_SECONDS = 1.0
"""For one template, pattern or schema on one text."""
RENDERING_SECONDS = 5.0
MILLISECONDS_PER_RENDERING = 5
"""All of a suite's templates together get the first, and the second for each use."""
WORKBOOK_SECONDS = 20.0
