"""A module per command, loaded on demand: parse, call, print."""
