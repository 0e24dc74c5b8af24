"""What each command of a line is for: a check, a filter, a search, or setting up."""
