"""The one way that long work stops early: at Ctrl-C, or when another thread's part of it has failed.

Python raises KeyboardInterrupt in whatever code happens to run. A finaliser or a callback from C drops
it, and an import may turn it into another error. So a `cancellable` block remembers the key press, and
`stop_if_cancelled` raises it again, in any thread that works for the block. A progress bar does both.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any


@dataclass
class CtrlC:
    """Whether Ctrl-C was pressed in the outermost `cancellable` block, and whether it has to wait."""

    pressed: bool = False
    held: bool = False


class _TeamStopped(BaseException):
    """Ends a job whose team has stopped. It is no Exception, so nothing takes it for the job's failure."""


_ctrl_c: ContextVar[CtrlC | None] = ContextVar("ctrl_c", default=None)
_teams: ContextVar[tuple[Team, ...]] = ContextVar("teams", default=())


def stop_if_cancelled() -> None:
    """Raise if the work at hand is no longer wanted. Long work calls this between its steps."""
    ctrl_c = _ctrl_c.get()
    if ctrl_c and ctrl_c.pressed and not ctrl_c.held:
        raise KeyboardInterrupt
    if any(team.stopped for team in _teams.get()):
        raise _TeamStopped


@contextmanager
def cancellable() -> Iterator[CtrlC]:
    """A block that ends in KeyboardInterrupt if Ctrl-C is pressed in it, whatever became of the first."""
    if outer := _ctrl_c.get():
        yield outer
        return
    ctrl_c = CtrlC()
    token = _ctrl_c.set(ctrl_c)
    try:
        with _noting(ctrl_c):
            yield ctrl_c
    except Exception:
        if not ctrl_c.pressed:
            raise
    finally:
        _ctrl_c.reset(token)
    if ctrl_c.pressed:
        raise KeyboardInterrupt


@contextmanager
def holding_ctrl_c(enabled: bool = True) -> Iterator[CtrlC]:
    """A block that a first Ctrl-C lets finish, such as the saving of results. A second one does not wait."""
    with cancellable() as ctrl_c:
        held_before = ctrl_c.held
        ctrl_c.held = held_before or enabled
        try:
            yield ctrl_c
        finally:
            ctrl_c.held = held_before
        stop_if_cancelled()


@contextmanager
def _noting(ctrl_c: CtrlC) -> Iterator[None]:
    """Record Ctrl-C in `ctrl_c`. The caller's own handler still decides whether it interrupts."""
    usual_handler, usual_hook = signal.getsignal(signal.SIGINT), sys.unraisablehook
    if threading.current_thread() is not threading.main_thread() or not callable(usual_handler):
        yield
        return

    def handler(number: int, frame: Any) -> None:
        try:
            usual_handler(number, frame)
        except KeyboardInterrupt:
            waits = ctrl_c.held and not ctrl_c.pressed
            ctrl_c.pressed = True
            if not waits:
                raise

    def report_dropped(dropped: Any) -> None:
        if not isinstance(dropped.exc_value, KeyboardInterrupt):
            usual_hook(dropped)

    try:
        signal.signal(signal.SIGINT, handler)
        sys.unraisablehook = report_dropped
        yield
    finally:
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGINT, usual_handler)


class Team:
    """Jobs on several threads that stop together: at the maker's Ctrl-C, when one fails, or on request."""

    def __init__(self) -> None:
        self.stopped = False
        self._makers_context = copy_context()

    def run[Result](self, job: Callable[[], Result]) -> Result | None:
        """Do a job in the calling thread. It gives None if it was cut short because the team stopped."""
        return self._makers_context.copy().run(self._as_member, job)

    def _as_member[Result](self, job: Callable[[], Result]) -> Result | None:
        _teams.set((*_teams.get(), self))
        try:
            return job()
        except BaseException as error:
            if isinstance(error, _TeamStopped) and self.stopped:
                return None  # the thread that stopped the team raises the cause
            self.stopped = True
            raise
