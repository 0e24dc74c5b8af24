"""Suggestions, apply, handoff and rescue."""
