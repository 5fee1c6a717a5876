"""Ends the calls of daemon threads before Python does, since that would kill them inside C++ code."""

import atexit
import contextlib
import threading
from collections.abc import Iterator

_changed = threading.Condition()
_calls = 0
_exiting = False


def stop_if_exiting() -> None:
    if _exiting and threading.current_thread() is not threading.main_thread():
        raise SystemExit


@contextlib.contextmanager
def awaited_at_exit() -> Iterator[None]:
    global _calls
    with _changed:
        stop_if_exiting()
        _calls += 1
    try:
        yield
    finally:
        with _changed:
            _calls -= 1
            _changed.notify_all()


@atexit.register
def _await_calls() -> None:
    global _exiting
    with _changed:
        _exiting = True
        _changed.wait_for(lambda: _calls == 0)
