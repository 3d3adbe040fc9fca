"""The errors that users see, and the parts that their messages are made of."""

import json
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from difflib import get_close_matches


class RecsysError(ValueError):
    """Bad input or usage. The message gives the place, the cause and the remedy."""


class BadValue(RecsysError):
    """A value that cannot be read. Whoever knows where `value` stands adds the place."""

    def __init__(self, cause: str, value: str = "") -> None:
        super().__init__(cause)  # pickle calls the class with this alone, and then sets `value`
        self.value = value


@dataclass(frozen=True)
class Option:
    """An option for a message to name, perhaps with a value. The front end in use spells it."""

    name: str
    value: str | float | None = None

    def __str__(self) -> str:
        return option_spelling.get()(self)


def _as_keyword(option: Option) -> str:
    value = option.value
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value
    return f"{option.name}={'' if value is None else text}"


option_spelling: ContextVar[Callable[[Option], str]] = ContextVar("spelling", default=_as_keyword)
"""As Python's keywords, unless a front end sets its own way."""


def with_flag(message: str, name: str) -> str:
    """For a doubt about a file, which is the same wherever it is read: also name the flag."""
    in_python = option_spelling.get() is _as_keyword
    return f"{message} In a command, the option is --{name}." if in_python else message


def quoted(text: object) -> str:
    """User text for a message: short, and with control characters spelt out."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def unknown(what: str, name: str, choices: Iterable[str]) -> RecsysError:
    """The error for a name that is not among the choices."""
    names = sorted(choices)
    hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, names, n=1))
    listed = f"Choose from: {', '.join(names)}." if names else "There are none; leave it out."
    return RecsysError(f"unknown {what} {quoted(name)}.{hint} {listed}")
