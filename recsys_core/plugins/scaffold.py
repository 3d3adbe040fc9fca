"""A new plugin package, from the templates beside this file."""

import re
from pathlib import Path
from string import Template

from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError, quoted

_TEMPLATES = Path(__file__).parent / "template"


def write_package(given: str, parent: Path) -> Path:
    """Write a package for a predictor of this name, in a new folder, which is returned."""
    name = given.lower()
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name):
        raise RecsysError(
            f"{quoted(given)} cannot be a name. Use letters, digits and -, as in slope-one."
        )
    if name in Registry().predictors or name in ("core", "plugins", "builtin"):
        raise RecsysError(f"the name {name!r} is taken. Choose another.")
    if (folder := parent / name).exists():
        raise RecsysError(f"{folder}: it exists already. Choose another name, or remove it.")
    module = f"recsys_{name.replace('-', '_')}"
    title = "".join(word.title() for word in re.split("[_-]", name)) + "Predictor"
    files = {
        "pyproject.toml": "pyproject.toml.txt",
        f"{module}/__init__.py": "predictor.py.txt",
        f"tests/test_{module}.py": "test.py.txt",
    }
    for target, source in files.items():
        template = Template((_TEMPLATES / source).read_text(encoding="utf-8"))
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        text = template.substitute(name=name, module=module, title=title)
        (folder / target).write_text(text, encoding="utf-8")
    return folder
