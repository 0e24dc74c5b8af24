"""Speed and memory, each figure as a ratio to a baseline measured in the same run."""

MODULES = (
    "terminal",
    "session",
    "ending",
    "verify",
    "large",
    "push",
    "prove",
    "agent",
    "installed_hook",
    "shell",
    "memory",
    "replay",
    "report",
    "watch",
    "importing",
    "evals",
)
