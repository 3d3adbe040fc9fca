"""Specs as text: `effects:terms=item+user,shrink=5` or `blend:members=bayes[rank=32]+knn`."""

import re
from typing import Any

from recsys_core.runtime.errors import RecsysError, quoted

_SPEC = re.compile(r"\s*([^:\[\]]+?)\s*(?::(.*)|\[(.*)\]\s*)?", re.DOTALL)


def parse(spec: str) -> tuple[str, dict[str, str]]:
    """The name and the options. Values stay text, for the plugin's own types to check."""
    if not (match := _SPEC.fullmatch(spec)):
        raise RecsysError(f"cannot read the spec {quoted(spec)}. Write name:key=value,key=value.")
    options: dict[str, str] = {}
    for part in filter(None, split(match[2] or match[3] or "", ",")):
        key, equals, value = (text.strip() for text in part.partition("="))
        key = option_name(key)
        if not equals or key in options:
            cause = "is given twice" if equals else "has no value"
            raise RecsysError(
                f"in the spec {quoted(spec)}, {quoted(key)} {cause}. "
                "Write name:key=value,key=value, and join a list with +."
            )
        options[key] = value
    return match[1].lower(), options


def option_name(text: str) -> str:
    """The field that a typed name means: `Min-Support` is `min_support`."""
    return text.strip().lower().replace("-", "_")


def split(text: str, separator: str) -> list[str]:
    """Split outside brackets, and not at the sign of an exponent."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "[") - (character == "]")
        exponent = character == "+" and re.fullmatch(r"[\d.]+[eE]", parts[-1])
        if character == separator and not depth and not exponent:
            parts.append("")
        else:
            parts[-1] += character
    if depth:
        raise RecsysError(f"the brackets in {quoted(text)} do not pair up. Close each one.")
    return [part.strip() for part in parts]


def spell(value: Any) -> str:
    """An option's value as a spec has it."""
    if isinstance(value, list | tuple):
        return "+".join(map(spell, value))
    if hasattr(value, "spec"):
        name, _, options = value.spec.partition(":")
        return f"{name}[{options}]" if options else str(name)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return (
        "auto" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )
