"""Own one live session: its journal, its channel and its watch on the work tree."""
