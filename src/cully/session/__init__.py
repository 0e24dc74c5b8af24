"""Find, list and read recorded sessions."""
