"""What all readers share: text, a table of columns, their roles, and the step to a `Dataset`."""

from typing import TYPE_CHECKING

if not TYPE_CHECKING:  # to mypy, a module's `__getattr__` would excuse any misspelt import
    import lazy_loader

    # `recsys_core` takes its public modules from here, as attributes.
    __getattr__ = lazy_loader.attach(__name__, ["columns", "limits", "names"])[0]
