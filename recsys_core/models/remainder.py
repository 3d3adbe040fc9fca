"""Making the parts of an explanation add up."""

from dataclasses import replace

from recsys_core.plugins.abilities import Part


def with_remainder(
    parts: list[Part], total: float, rounding: float, label: str | None = None
) -> list[Part]:
    """The parts, and what they lack of the total. Up to `rounding`, the first takes that in."""
    rest = total - sum(part.value for part in parts)
    if parts and abs(rest) <= rounding:
        return [replace(parts[0], value=parts[0].value + rest), *parts[1:]]
    return [*parts, Part(label or "everything else", rest)]
