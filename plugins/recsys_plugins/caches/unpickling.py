"""An unpickler that admits plain containers and numbers only, so that no file can run code."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from recsys_core import RecsysError


class _Dtype:
    """Stands in for NumPy's dtype, whose own unpickling would accept objects."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "iufU":
            raise pickle.UnpicklingError(f"it holds a NumPy {code}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _scalar(kind: _Dtype, raw: bytes | str) -> Any:
    return np.frombuffer(_bytes(raw) if isinstance(raw, str) else raw, kind.dtype)[0].item()


def _bytes(text: str, _encoding: str = "") -> bytes:
    return text.encode("latin-1")


def _dict(*_: object) -> dict[Any, Any]:
    """Any kind of dictionary starts as a plain one. A default factory is never called."""
    return {}


def _ordered(items: Any = ()) -> dict[Any, Any]:
    return dict(items)


_ADMITTED: dict[tuple[str, str], Callable[..., Any]] = {
    ("collections", "defaultdict"): _dict,
    ("collections", "OrderedDict"): _ordered,
    ("numpy", "dtype"): _Dtype,
    ("numpy.core.multiarray", "scalar"): _scalar,
    ("numpy._core.multiarray", "scalar"): _scalar,
    ("_codecs", "encode"): _bytes,
    **{
        (module, name): _dict
        for module in ("builtins", "__builtin__")
        for name in ("dict", "list", "set", "int", "long", "float")  # as default factories
    },
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ADMITTED:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        # A new function each time: a pickle can set attributes on whatever it is handed.
        return lambda *arguments: _ADMITTED[module, name](*arguments)


def load_plain(path: Path) -> Any:
    """The file's content, or a refusal that names what else it holds."""
    try:
        with path.open("rb") as file:
            return _PlainUnpickler(file, encoding="latin-1").load()
    except Exception as error:
        raise RecsysError(
            f"{path}: refused, as it is not a pickle of plain containers and numbers ({error}). "
            "Write it again with 'recsys cache export --format pickle'."
        ) from error
