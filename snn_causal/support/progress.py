"""A progress bar that appears only once a job proves long."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from .cancelling import cancellable, stop_if_cancelled

PATIENCE = 1.0  # seconds before the bar appears


@contextmanager
def progress_bar(label: str, total: float, enabled: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each finished amount of work. The bar goes to standard error.

    Any thread may call the function. It is also where cancelled work stops, with or without a bar.
    """
    started, done, bar = time.monotonic(), 0.0, None
    drawing = threading.Lock()

    def advance(amount: float) -> None:
        stop_if_cancelled()
        with drawing:
            draw(amount)

    def draw(amount: float) -> None:
        nonlocal done, bar
        done += amount
        if bar is None and enabled and done < total and time.monotonic() - started > PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            hidden = not (console.is_terminal or console.is_jupyter)
            bar = stack.enter_context(Progress(console=console, transient=True, disable=hidden))
            bar.add_task(label, total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with cancellable(), ExitStack() as stack:
        yield advance
