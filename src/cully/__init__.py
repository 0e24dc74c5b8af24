"""Cully hosts a coding agent and tells you whether it is getting anywhere."""

__version__ = "0.1.0"
