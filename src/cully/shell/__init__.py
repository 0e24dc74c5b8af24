"""What a command line ran and how it ended."""
