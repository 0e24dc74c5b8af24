"""Pure functions of events: no I/O, no clock and no wording."""
