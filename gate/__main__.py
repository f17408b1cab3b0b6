"""`python -m gate`, the same as `prompt-gate`."""

import sys

from gate.cli.main import main

sys.exit(main())
