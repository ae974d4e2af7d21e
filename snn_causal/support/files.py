"""Writing results: atomically, and over other results only on request."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def refuse_existing(path: str | os.PathLike[str], overwrite: bool) -> None:
    """Raise if `path` exists and may not be replaced. Call it before long work, too."""
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(f"{path} already exists; choose another place, or ask to overwrite it")


@contextmanager
def atomic(path: str | os.PathLike[str], overwrite: bool = False) -> Iterator[Path]:
    """Write a file whole or not at all.

    Parameters
    ----------
    path : path
        The file. Its folder is made if need be.
    overwrite : bool
        Replace a file that exists.

    Returns
    -------
    context manager
        It gives a scratch path, which takes the place of `path` when the block ends without an error.

    Examples
    --------
    >>> with sc.atomic("notes.txt") as scratch:
    ...     written = scratch.write_text("done")
    """
    path = Path(path)
    refuse_existing(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        refuse_existing(path, overwrite)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
