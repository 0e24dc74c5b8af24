"""Cully hosts a coding agent and tells you whether it is getting anywhere.

The names in `__all__` are its only Python API: see docs/reference/json.md. They load on first use.
"""

from cully.base.errors import CullyError

__version__ = "0.3.0"
__all__ = [
    "CullyError",
    "SessionInfo",
    "__version__",
    "list_sessions",
    "read_shell_call",
    "session_replay",
    "session_status",
]

TYPE_CHECKING = False  # `typing` is too slow to import on a hook's path
if TYPE_CHECKING:
    from cully.api import SessionInfo, list_sessions, read_shell_call, session_replay, session_status
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'cully' has no attribute {name!r}")
        from cully import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
