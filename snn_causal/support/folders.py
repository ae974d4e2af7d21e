"""The one way that commands claim a folder and publish their files in it.

Several files can't be replaced in one step. So they are written to a hidden draft, which one rename
marks as ready. Then all the old files go before any new one comes. A kill at any moment leaves no old
file beside a new one, and the next claim finishes a publication that was ready.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from .cancelling import holding_ctrl_c


@contextmanager
def sole_writer(path: Path, wait: bool = False) -> Iterator[None]:
    """Keep other writers of `path` out, or with `wait`, take turns. A killed writer holds nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        held = lock.acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise FileExistsError(
            f"another run is writing {path}; wait for it to end, or choose another place"
        ) from None
    with held:
        yield


@contextmanager
def claim(folder: Path, names: Sequence[str], wait: bool = False) -> Iterator[Claim]:
    """Become the only writer of these files in `folder`. Other files there are never touched."""
    with sole_writer(folder / names[0], wait):
        claimed = Claim(folder, names)
        claimed.recover()
        yield claimed


@dataclass(frozen=True)
class Claim:
    """Files of a folder that belong together, while this process is their only writer."""

    folder: Path
    names: Sequence[str]

    @property
    def _draft(self) -> Path:
        return self.folder / f".{self.names[0]}.draft"

    @property
    def _ready(self) -> Path:
        return self.folder / f".{self.names[0]}.ready"

    @contextmanager
    def publishing(self, keep: Sequence[str] = ()) -> Iterator[Path]:
        """Yield a folder to write the files in. Claimed ones that it lacks are removed, but for `keep`."""
        with holding_ctrl_c():
            try:
                self._draft.mkdir()
                yield self._draft
                for name in self.names:
                    if name not in keep:
                        (self._draft / name).touch()  # one that stays empty only removes the old file
                self._draft.rename(self._ready)
            finally:
                self.recover()

    def recover(self) -> None:
        """Drop a draft that was never finished, and put a ready one's files in place."""
        shutil.rmtree(self._draft, ignore_errors=True)
        ready = [name for name in self.names if (self._ready / name).exists()]
        for name in ready:
            (self.folder / name).unlink(missing_ok=True)
        for name in ready:
            if (self._ready / name).stat().st_size:
                (self._ready / name).rename(self.folder / name)
        shutil.rmtree(self._ready, ignore_errors=True)
