"""Fingerprints of Python rewards: equal in any process, and different for another function.

A fingerprint covers the code and all that the code reads: defaults, closure values, globals, and in
turn those of the user's functions, classes and modules. Comments and line numbers don't count.
"""

import copyreg
import dis
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .checks import shown

_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes)


def name_of(function: Any) -> str:
    inner = getattr(function, "func", function)
    return getattr(inner, "__name__", type(inner).__name__)


def fingerprint(function: Any) -> str:
    """The function's name, and a checksum of what it does."""
    home = str(getattr(getattr(function, "func", function), "__module__", "")).partition(".")[0]
    try:
        return f"{name_of(function)} ({_Walk(home).digest(function)[:16]})"
    except (TypeError, RecursionError) as error:
        raise TypeError(
            f"reward {shown(name_of(function))} reads what can't be compared between runs ({error});"
            " let it read only numbers, arrays and functions"
        ) from None


@cache
def _library_folders() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


class _Walk:
    def __init__(self, home: str) -> None:
        self.home = home  # the reward's own package is followed even where it is installed
        self.open: list[int] = []
        self.attributes: set[str] = set()

    def digest(self, value: Any) -> str:
        if type(value) in _ATOMS:
            return repr(value)
        if id(value) in self.open:
            return f"cycle {self.open.index(id(value))}"
        self.open.append(id(value))
        parts = [type(value).__name__, *map(self.digest, self._parts(value))]
        self.open.pop()
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def _is_library(self, module: str | None) -> bool:
        """Libraries are known by name. Scripts, notebooks and the user's own modules are read."""
        if module not in sys.modules or module == "__main__":
            return False
        package = module.partition(".")[0]
        path = getattr(sys.modules[module], "__file__", None)
        if (package in sys.stdlib_module_names and path is None) or package == "snn_causal":
            return True
        return package != self.home and str(path).startswith(_library_folders())

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (tuple, list):
            return list(value)
        if type(value) is dict:
            return list(value.items())
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, CodeType):
            arguments = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
            return [value.co_code, value.co_consts, value.co_names, arguments]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, ModuleType):
            if self._is_library(value.__name__):
                return [value.__name__]
            return [(name, vars(value)[name]) for name in sorted(self.attributes & vars(value).keys())]
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, property):
            return [value.fget]
        if hasattr(value, "__func__"):  # a method of any kind
            return [value.__func__, getattr(value, "__self__", None)]
        if hasattr(value, "__wrapped__") and self._is_library(type(value).__module__):  # cached or compiled
            return [value.__wrapped__]
        if type(value).__name__ == "cached_property":
            return [value.func]
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)  # what copying it would keep
        if isinstance(reduced, str):
            return [reduced]
        return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in reduced)]

    def _function(self, function: FunctionType) -> list[Any]:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        if self._is_library(function.__globals__.get("__name__")):
            return [function.__module__, function.__qualname__, cells]
        steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
        self.attributes |= {name for code in _nested(function.__code__) for name in code.co_names}
        names = sorted({step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
        imported = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
        return [
            function.__code__,
            function.__defaults__,
            function.__kwdefaults__,
            vars(function),
            cells,
            [(name, function.__globals__[name]) for name in names if name in function.__globals__],
            [_imported(name, function.__globals__.get("__package__")) for name in imported],
        ]

    def _class(self, kind: type) -> list[Any]:
        if self._is_library(kind.__module__):
            return [kind.__module__, kind.__qualname__]
        members = [
            (name, member)
            for name, member in vars(kind).items()
            if (isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")))
            and type(member).__name__ not in ("member_descriptor", "_tuplegetter")
        ]
        return [kind.__bases__, members]


def _imported(name: str, package: str | None) -> ModuleType | None:
    """The module that an import inside a function names, absolutely or beside that function."""
    for spelling in (name, f".{name}"):
        try:
            return import_module(spelling, package)
        except (ImportError, TypeError, ValueError):
            continue
    return None
