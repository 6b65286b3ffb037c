"""The decorator for every function that Numba compiles, and the cache behind it.

Numba's own cache raises an error when no folder is writable or a file is damaged, and it watches only the file that
defines a function, although constants and helpers from other files are compiled in. This one replaces it.
"""

import ast
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from uie_ros.cache import read_cached, user_cache, write_cached

_CONFIG: Any = numba.config  # Numba makes its attributes at run time.


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a module-level function on first use. It releases the GIL and divides by zero as numpy does.

    Write `@compiled`, or pass further options of `numba.njit`, as in `@compiled(fastmath=True)`.
    """
    if function is None:
        return partial(compiled, **options)
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if function.__closure__ is None:  # The source does not say which values a closure holds.
        dispatcher._cache = _Cache(function)
    return dispatcher


def read_only(array: np.ndarray) -> np.ndarray:
    """A flat view that has one Numba type whether or not the array is writable, so that a kernel compiles once."""
    flat = array.reshape(-1)
    flat.flags.writeable = False
    return flat


class _Cache(NullCache):
    """Keeps one file for each signature and processor. It reads every folder and writes to the first that allows it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._source = function, Path(inspect.getfile(function))
        versions = f"{numba.__version__} {np.__version__} {_CONFIG.BOUNDSCHECK} {_CONFIG.OPT}"
        self._key = versions.encode() + _fingerprint(function.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> CompileResult | None:
        target_context.refresh()
        for path in self._paths(sig, target_context.codegen()):
            if (content := read_cached(path, self._key)) is not None:
                return CompileResult._rebuild(target_context, *pickle.loads(content))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # Such code holds addresses that only this process can use.
            return
        content = dumps(cres._reduce())
        for path in self._paths(sig, cres.codegen):
            with suppress(OSError):
                write_cached(path, self._key, content)
                return

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        variant = f"{signature} {codegen.magic_tuple()} {sys.implementation.cache_tag} {self._source}"
        name = f"{self._source.stem}.{self._function.__name__}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}.jit"
        if chosen := _CONFIG.CACHE_DIR:
            return [Path(chosen, name)]
        return [self._source.parent / "__pycache__" / name, user_cache() / "compiled" / name]


def _fingerprint(module: str) -> bytes:
    """A hash of the module's source and of all that it imports from its own package, directly or not."""
    digests: dict[str, bytes] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in digests and name in sys.modules:
            digests[name], imports = _read_module(name)
            pending += imports
    return b"".join(digests[name] for name in sorted(digests))


@cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """The hash of a module's source, and the names in its package that it imports, some of which are not modules."""
    source = Path(inspect.getfile(sys.modules[name])).read_bytes()
    imports = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import):
            imports += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            imports += [statement.module, *(f"{statement.module}.{alias.name}" for alias in statement.names)]
    package = name.partition(".")[0]
    return hashlib.sha256(source).digest(), [other for other in imports if other.partition(".")[0] == package]
