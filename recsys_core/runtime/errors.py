"""The errors that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class RecsysError(ValueError):
    """Bad input or usage. The message gives the place, the cause and the remedy."""


class BadValue(RecsysError):
    """A value that cannot be read. Whoever knows where `value` stands adds the place."""

    def __init__(self, value: str, cause: str) -> None:
        super().__init__(cause)
        self.value = value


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
