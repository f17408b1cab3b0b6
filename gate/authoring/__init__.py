"""Writing files for users: a new suite, a pinned case, a workflow, the demo."""
