"""Cully's evaluation of itself, a module per suite."""

SCHEDULED = ("setup", "harness", "improve", "tasks", "advisor")
SUITES = (*SCHEDULED, "memory")
"""What a bare `cully eval` runs. Drills cost tokens, so they run only when they are named."""
