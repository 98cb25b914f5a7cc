"""Memoize per-file analysis so that all rules share it during one verification."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar, cast

CallableT = TypeVar("CallableT", bound=Callable[..., Any])

_cache_clearers: list[Callable[[], None]] = []


def memoize_per_run(max_size: int = 1024) -> Callable[[CallableT], CallableT]:
    """Return an LRU cache decorator whose cache is cleared when `memoization_scope` exits."""

    def decorate_function(function: CallableT) -> CallableT:
        cached = lru_cache(maxsize=max_size)(function)
        _cache_clearers.append(cached.cache_clear)
        return cast(CallableT, cached)

    return decorate_function


@contextmanager
def memoization_scope() -> Iterator[None]:
    """Clear the memoized results on exit.

    The garbage collector is paused meanwhile, as it would repeatedly traverse every syntax tree.
    """
    was_gc_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        for clear_cache in _cache_clearers:
            clear_cache()
        if was_gc_enabled:
            gc.enable()
