"""Pure functions of events: no I/O and no clock."""
