"""Drills: planted tasks that the user's own agent does, judged from its journal and its files."""
