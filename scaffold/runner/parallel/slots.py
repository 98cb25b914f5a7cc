"""Limit the number of agent sessions that run at a time."""

import threading
from collections.abc import Callable


class SessionSlot:
    """One worker's claim on the session semaphore. It starts out held; both methods are idempotent.

    A worker releases it while its phase is proven and merged, so that another agent can start.
    """

    def __init__(self, semaphore: threading.Semaphore, on_release: Callable[[], None]) -> None:
        self._semaphore = semaphore
        self._on_release = on_release
        self._is_held = True

    def acquire(self) -> None:
        self._is_held = self._is_held or self._semaphore.acquire()

    def release(self) -> None:
        if self._is_held:
            self._is_held = False
            self._semaphore.release()
            self._on_release()
