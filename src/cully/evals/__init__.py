"""Cully's evaluation of itself, a module per suite."""

SCHEDULED = ("setup", "harness", "improve", "tasks", "advisor")
SUITES = (*SCHEDULED, "memory")
