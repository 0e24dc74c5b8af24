"""The fields of a generic hook's payload, as people write them: quoted, padded or in another case."""

import re
import shlex
from collections.abc import Callable
from typing import TypeVar

from cully.base.text import as_typed

_Value = TypeVar("_Value")

_LARGEST = 2**63
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.ASCII)
_NOTHING = ("", "null", "none")
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def _word(value: object) -> str:
    return as_typed(str(value)).lower() if isinstance(value, str | int | float) else ""


def _key(name: str) -> str:
    return re.sub("[-_ ]", "", _word(name))


def _number(value: object, unit: str = "") -> float | None:
    digits = _word(value).removesuffix(unit).rstrip()
    return float(digits) if _NUMBER.fullmatch(digits) and abs(float(digits)) < _LARGEST else None


def _integer(value: object) -> int | None:
    number = _number(value)
    return int(number) if number is not None and number.is_integer() else None


class Fields:
    """A field that is absent, or that cannot be read, is None."""

    def __init__(self, payload: object) -> None:
        self._exact = payload if isinstance(payload, dict) else {}
        self._loose = {_key(name): value for name, value in self._exact.items()}
        self.unread: set[str] = set()
        """The fields that were asked for, and held something else."""

    def given(self, name: str) -> object:
        """`exit_code` may also be spelled `exitCode` or `Exit-Code`."""
        return self._exact[name] if name in self._exact else self._loose.get(name.replace("_", ""))

    def _read(self, name: str, convert: Callable[[object], _Value | None]) -> _Value | None:
        given = self.given(name)
        if given is None:
            return None
        value = convert(given)
        if value is None and not (isinstance(given, str) and _word(given) in _NOTHING):
            self.unread.add(name)
        return value

    def word(self, name: str) -> str:
        """One of a few known words."""
        return _word(given) if isinstance(given := self.given(name), str) else ""

    def label(self, name: str) -> str | None:
        """An id or a name, for which `7` and `"7"` are the same."""
        given = self.given(name)
        return str(given).strip() or None if type(given) in (str, int, float) else None

    def number(self, name: str, unit: str = "") -> float | None:
        return self._read(name, lambda given: _number(given, unit))

    def integer(self, name: str) -> int | None:
        return self._read(name, _integer)

    def flag(self, name: str) -> bool | None:
        return self._read(name, lambda given: _FLAGS.get(_word(given)))

    def text(self, name: str, join: Callable[[list[str]], str] | None = None) -> str | None:
        """Exactly as it was sent. With `join`, it may be a list of texts."""

        def convert(given: object) -> str | None:
            if join and isinstance(given, list) and all(isinstance(part, str) for part in given):
                return join(given)
            return given if isinstance(given, str) else None

        return self._read(name, convert)

    def lines(self, name: str) -> str | None:
        return self.text(name, lambda lines: "\n".join(line.removesuffix("\n") for line in lines))

    def command(self, name: str) -> str | None:
        return self.text(name, shlex.join)

    def each(self, name: str, most: int) -> list["Fields"]:
        """A list of objects, or one alone."""
        given = self.given(name)
        return list(map(Fields, given[:most] if isinstance(given, list) else [given]))
