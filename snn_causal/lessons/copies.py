"""Copies of the lessons for a student to edit."""

from collections.abc import Iterator
from pathlib import Path

from ..support.files import atomic
from . import NOTEBOOKS
from .jupyter import as_jupyter


def copy_lessons(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Write each lesson for marimo and for Jupyter. A file that is already there is kept.

    Parameters
    ----------
    folder : pathlib.Path
        Where to write. It is made if need be.

    Yields
    ------
    path : pathlib.Path
        Each copy in turn.
    written : bool
        False if the file was there already.

    Examples
    --------
    >>> copies = dict(copy_lessons(Path("my-lessons")))  # doctest: +SKIP
    """
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file; give a folder to copy the lessons to")
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in NOTEBOOKS:
        source = notebook.read_text(encoding="utf-8")
        for suffix, text in ((".py", source), (".ipynb", as_jupyter(source))):
            path = folder / f"{notebook.stem}{suffix}"
            try:
                with atomic(path) as scratch:
                    scratch.write_text(text, encoding="utf-8")
            except FileExistsError:
                yield path, False
            else:
                yield path, True
