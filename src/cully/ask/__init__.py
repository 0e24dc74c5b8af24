"""One headless question to an agent's model."""
