"""Host a program in the user's terminal, above a one-row bar."""
