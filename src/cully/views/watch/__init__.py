"""Every session on this machine at once, live."""
