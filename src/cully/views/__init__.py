"""What a person looks at: the terminal, watch, the replay and the report."""
