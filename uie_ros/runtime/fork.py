"""A forked process inherits its parent's objects, but none of the threads or GPU state behind them."""

import ctypes
import os
import weakref
from typing import Protocol


class ForkAware(Protocol):
    def after_fork(self) -> None:
        """Runs in the child, which may be about to start another program, so it must be quick."""


_WATCHED: weakref.WeakSet[ForkAware] = weakref.WeakSet()


def watch_for_forks(owner: ForkAware) -> None:
    _WATCHED.add(owner)


def abandon(inherited: object) -> None:
    """Never destroy this object, not even at exit, because its destructor would wait for threads that are gone."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


def _notify() -> None:
    for owner in list(_WATCHED):
        owner.after_fork()


os.register_at_fork(after_in_child=_notify)
