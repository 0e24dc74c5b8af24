"""The session journal: events, the file format, its bound and its retention."""
