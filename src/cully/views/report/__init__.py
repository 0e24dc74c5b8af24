"""Many sessions at once: findings, totals and trends, as text, JSON or a page."""
