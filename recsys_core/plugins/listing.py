"""Every plugin with its options, as rows."""

from typing import Any, Literal, get_args, get_origin

from recsys_core.plugins import specs
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log


def describe(registry: Registry) -> list[dict[str, Any]]:
    """One row for each plugin that loads: its kind, name, provider, summary and options."""
    rows = []
    for plugins in registry.by_hook.values():
        for name in plugins:
            try:
                plugin = plugins[name]
            except RecsysError as error:
                log.warning("%s", error)
                continue
            options = [
                {
                    "name": key,
                    "default": "required" if field.is_required() else specs.spell(field.default),
                    "help": (field.description or "") + _choices(field.annotation),
                }
                for key, field in plugin.model_fields.items()
            ]
            summary = (plugin.__doc__ or "").strip().partition("\n")[0]
            row = {"kind": plugins.kind, "name": name, "plugin": plugins.providers[name]}
            rows.append(row | {"summary": summary, "options": options})
    return rows


def _choices(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return f" ({', '.join(get_args(kind))})"
    return "".join(map(_choices, get_args(kind)))
