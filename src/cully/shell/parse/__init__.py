"""A command line as a tree, and its words."""
