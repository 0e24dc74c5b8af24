"""Proposals for Cully's own guidance, their plans, and the window that shows them."""
