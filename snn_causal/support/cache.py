"""The disk cache of derived and compiled code.

An entry is built in a private folder and published by one rename, with a checksum of its files.
So processes need no lock, nobody reads half an entry, and damaged machine code is never loaded.
"""

import hashlib
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

from platformdirs import user_cache_path

from .provenance import versions

Value = TypeVar("Value")
_SEAL = "checksum"
_building = threading.RLock()


def cache_folder() -> Path:
    return Path(os.environ.get("SNN_CAUSAL_CACHE") or user_cache_path("snn_causal"))


@cache
def _source_stamp(package: Path) -> str:
    """Changes when the code that builds entries is edited or reinstalled."""
    return repr([(str(path), path.stat().st_mtime_ns) for path in sorted(package.glob("*.py"))])


def _checksum(folder: Path) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != _SEAL:
            digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest().encode()


def cached(key: str, owner: Callable[..., Any], use: Callable[[Path, str], Value]) -> Value:
    """Call `use(folder, name)` on the entry for `key`: an intact one, or an empty one to fill.

    The entry lapses when the package that defines `owner` changes, or this one.
    """
    stamp = _source_stamp(Path(owner.__code__.co_filename).parent) + _source_stamp(Path(__file__).parent)
    name = hashlib.sha256((key + stamp + versions()).encode()).hexdigest()[:32]
    entry = cache_folder() / name
    with _building:
        with suppress(OSError):
            if (entry / _SEAL).read_bytes() == _checksum(entry):
                return use(entry, name)
        try:
            entry.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            draft = Path(tempfile.mkdtemp(prefix="draft-", dir=entry.parent))
        except OSError:
            draft = Path(tempfile.mkdtemp(prefix="snn-causal-"))
        shutil.rmtree(entry, ignore_errors=True)
        try:
            value = use(draft, name)
            with suppress(OSError):  # unwritable, or another process published first
                (draft / _SEAL).write_bytes(_checksum(draft))
                draft.rename(entry)
            return value
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def compiled(function: Any, signature: str, key: str = "", **names: Any) -> Any:
    """`function` compiled by Numba for one signature, without the GIL, through the cache.

    `names` replace globals of the function; `key` must identify what they do. It cannot allocate:
    its arrays carry no reference counts, so that a tape may keep them.
    """
    import numba
    from llvmlite import binding

    def use(folder: Path, name: str) -> Any:
        twin = FunctionType(function.__code__, {**function.__globals__, **names})
        twin.__qualname__ = f"{function.__name__}_{name}"  # Numba links machine code by this name
        lean: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False}
        dispatcher = numba.njit(nogil=True, error_model="numpy", **lean)(twin)
        settings: Any = numba.config
        usual, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            settings.CACHE_DIR = usual
        try:
            dispatcher.compile(signature)
        except OSError:  # the disk is full: the code is compiled, only not stored
            if not dispatcher.signatures:
                raise
        dispatcher.disable_compile()
        return dispatcher

    machine = [binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), sys.version]
    return cached(repr([function.__qualname__, signature, key, machine]), function, use)
