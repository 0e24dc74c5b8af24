"""Start an agent, and keep its recorder up."""
