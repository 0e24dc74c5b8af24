"""The one exception that commands turn into a message for the user."""


class CullyError(Exception):
    """Something that the user can act on: what went wrong, and what to do next."""

    def __init__(self, message: str, next_step: str = "", *, exit_code: int = 1) -> None:
        super().__init__(message)
        self.message = message
        self.next_step = next_step
        self.exit_code = exit_code
