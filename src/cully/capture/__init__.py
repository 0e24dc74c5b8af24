"""The way in: the hook channel, and the step from a tool call to a private event."""
