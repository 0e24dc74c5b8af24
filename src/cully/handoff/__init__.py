"""Move on from a full or stuck session: the handoff and the rescue."""
