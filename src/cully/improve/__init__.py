"""Self-improvement: the evals, their schedule, and proposals for Cully's own guidance."""
