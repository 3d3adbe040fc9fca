"""Rating prediction: the Python API, and the names that plugins build on.

The public names are those in `__init__.pyi`. Each is imported on first use, so that
`recsys --help` loads nothing heavy.
"""

import lazy_loader

from recsys_core.runtime.forking import make_forks_wait

make_forks_wait()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
