"""The command line: read settings, call a flow, set the exit code."""
