"""Check the shared database's URL before connecting. No message quotes what may be part of a password."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict

from cully.config.settings import MEMORY_URL
from cully.memory.database import Unavailable

_FORM = "Write postgresql://HOST/DATABASE, with special characters percent-encoded."


def _wrong(what: str, next_step: str = _FORM) -> Unavailable:
    return Unavailable(f"{MEMORY_URL.source} {what}.", next_step)


def _options(url: str) -> dict[str, str]:
    try:
        return {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, ValueError) as error:  # their words quote the URL, password and all
        unknown = re.search(r'query parameter: "(\w{1,40})"', str(error))
        if unknown and not re.search(r"\?.*(?:@|password=)", url):
            raise _wrong(f"has the option {unknown[1]}, which PostgreSQL lacks", "Take it out.") from None
        raise _wrong("is not a valid PostgreSQL URL") from None


def _is_host(name: str) -> bool:
    try:
        return name.startswith(("/", "@")) or name.encode("idna") is not None
    except UnicodeError:
        return False


def checked_timeout(url: str, default: int) -> int:
    """The seconds to wait for a connection. Raises Unavailable for a URL that cannot work."""
    options = _options(url)
    # A bare / in a password makes its start the port and its end the database's name, which errors quote.
    if re.match(r"\w+://[^/@]*:[^/@]*/[^?]*@", url):
        raise _wrong("holds a / or an @ that is not percent-encoded", "Write them as %2F and %40.")
    if not all(re.fullmatch(r"\s*[0-9]{0,5}\s*", port) for port in options.get("port", "").split(",")):
        raise _wrong("has a port that is not a port's number")
    if not all(map(_is_host, options.get("host", "").split(","))):
        raise _wrong("has a host name with an empty, overlong or invalid part")
    try:
        return int(float(options.get("connect_timeout") or default))
    except (ValueError, OverflowError):
        raise _wrong(
            "has a connect_timeout that is not a number", "Give the seconds alone, as in connect_timeout=5."
        ) from None
