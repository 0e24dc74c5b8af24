"""A session as a transcript, a player, JSON and HTML."""
