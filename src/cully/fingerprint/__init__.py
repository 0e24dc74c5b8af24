"""What a work tree holds at one moment, as a keyed fingerprint of its files themselves."""
