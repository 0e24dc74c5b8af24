"""Cully's evaluation of itself, a module per suite."""
