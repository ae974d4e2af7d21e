"""The disk cache of derived and compiled code.

An entry is built in a private folder and published by one rename, with a checksum of its files.
So processes need no lock, nobody reads half an entry, and damaged machine code is never loaded.
Its name is a checksum of its key and of the source that builds it, so it is never out of date.
"""

import hashlib
import os
import re
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType
from typing import Any

from platformdirs import user_cache_path

from .provenance import versions

MOST_ENTRIES = 2000
UNUSED_FOR = 30 * 86400  # seconds after which an entry is removed
PACKAGE = Path(__file__).parents[1]
_SEAL = "checksum"
_IMPORT = re.compile(r"^ *from ([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
_building = threading.RLock()


def cache_folder() -> Path:
    return Path(os.environ.get("SNN_CAUSAL_CACHE") or user_cache_path("snn_causal"))


@cache
def _modules() -> dict[str, Path]:
    """The package's source files by module name, but for its root, whose lazy names reach everything."""
    names = {".".join(path.relative_to(PACKAGE.parent).parts)[:-3]: path for path in PACKAGE.rglob("*.py")}
    return {name.removesuffix(".__init__"): path for name, path in names.items() if path.parent != PACKAGE}


@cache
def _source(module: str) -> tuple[str, set[str]]:
    """A module's text, and the package's modules that it imports, even inside a function."""
    path = _modules()[module]
    text, package = path.read_text("utf-8"), ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    imported = set()
    for origin, names in _IMPORT.findall(text):
        origin = resolve_name(origin, package)
        imported |= {origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))}
    return text, imported & _modules().keys()


@cache
def _source_stamp(module: str) -> str:
    """A checksum of a module, of this one, and of all the package's source that they import."""
    reached = [name for name in (module, __name__) if name in _modules()]
    for name in reached:  # the list grows as it is read
        reached += _source(name)[1].difference(reached)
    return hashlib.sha256("".join(name + _source(name)[0] for name in sorted(reached)).encode()).hexdigest()


def _evict(folder: Path) -> None:
    """Remove the entries that were used longest ago, and abandoned drafts. Nothing else there is ours."""
    entries = [seal.parent for seal in folder.glob(f"{'[0-9a-f]' * 32}/{_SEAL}")]
    entries += folder.glob("draft-" + "[0-9a-f]" * 32 + "-*")
    by_use = sorted(((entry.stat().st_mtime, entry) for entry in entries), reverse=True)
    for rank, (used, entry) in enumerate(by_use):
        if rank >= MOST_ENTRIES or used < time.time() - UNUSED_FOR:
            shutil.rmtree(entry, ignore_errors=True)


def _checksum(folder: Path) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != _SEAL:
            digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest().encode()


def cached[Value](key: str, owner: Callable[..., Any], use: Callable[[Path, str], Value]) -> Value:
    """Call `use(folder, name)` on the entry for `key`: an intact one, or an empty one to fill.

    The entry lapses when the module that defines `owner` changes, or any that it imports.
    """
    stamp = _source_stamp(owner.__module__)
    name = hashlib.sha256((key + stamp + versions()).encode()).hexdigest()[:32]
    entry = cache_folder() / name
    with _building:
        with suppress(OSError):
            os.utime(entry)  # marks it as used
        with suppress(OSError):
            if (entry / _SEAL).read_bytes() == _checksum(entry):
                return use(entry, name)
        try:
            entry.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            draft = Path(tempfile.mkdtemp(prefix=f"draft-{name}-", dir=entry.parent))
        except OSError:
            draft = Path(tempfile.mkdtemp(prefix="snn-causal-"))
        shutil.rmtree(entry, ignore_errors=True)
        try:
            value = use(draft, name)
            with suppress(OSError):  # unwritable, or another process published first
                (draft / _SEAL).write_bytes(_checksum(draft))
                draft.rename(entry)
                _evict(entry.parent)
            return value
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def machine_code(function: Any, compiler: Callable[..., Any], key: str, owner: Any, **names: Any) -> Any:
    """`function` compiled by the Numba decorator `compiler(cache=...)`, with its machine code in an entry.

    `names` replace globals of the function. `key` and the source of `owner` must identify what it does.
    """
    from llvmlite import binding

    from .numba_internals import caching_beside_the_source, loading_without_the_compiler

    def use(folder: Path, name: str) -> Any:
        # Numba caches beside a function's file, for as long as that is unchanged.
        source = folder / "source.py"
        twin = FunctionType(function.__code__.replace(co_filename=str(source)), function.__globals__ | names)
        twin.__qualname__ = f"{owner.__name__}_{name}"  # Numba links machine code by this name
        try:
            if not source.exists():
                source.write_text(f"# {owner.__name__}\n")
            with caching_beside_the_source(), loading_without_the_compiler(twin):
                return compiler(cache=True)(twin)
        except OSError:  # the disk is full
            return compiler(cache=False)(twin)

    machine = [binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), sys.version]
    return cached(repr([owner.__module__, owner.__qualname__, key, machine]), owner, use)


def compiled(function: Any, signature: str, key: str = "", **names: Any) -> Any:
    """`function` compiled by Numba for one signature, without the GIL, through the cache.

    `names` replace globals of the function; `key` must identify what they do.
    """
    import numba

    compiler = partial(numba.njit, signature, nogil=True, error_model="numpy")
    return machine_code(function, compiler, signature + key, function, **names)
