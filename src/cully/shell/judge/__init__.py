"""How each check ended, from the exit code and the output."""
