"""A project's checks."""
