"""Runs, their store, and the one function that judges them."""
