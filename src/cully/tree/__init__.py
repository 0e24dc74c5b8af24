"""Git, the list of a project's files, and their content at one moment."""
