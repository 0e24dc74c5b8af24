"""Small helpers that know nothing of Cully."""
