"""Fingerprints of users' rewards, tasks and rules: equal in any process, and different for other code.

A fingerprint covers the code and all that the code reads: defaults, closure values, globals, and in
turn those of the user's functions, classes and modules. Comments and line numbers don't count.
"""

import copyreg
import dis
import hashlib
import inspect
import re
import site
import sys
import sysconfig
from annotationlib import Format
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .checks import shown

_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes)
_FINGERPRINT = re.compile(r"(.+) \([0-9a-f]{16}\)")


def name_of(function: Any) -> str:
    inner = getattr(function, "func", function)
    return getattr(inner, "__name__", type(inner).__name__)


def parameters_of(function: Any) -> Mapping[str, inspect.Parameter]:
    """Those of a user's function or class, whose annotations may name types that were never imported."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def fingerprint(function: Any) -> str:
    """The function's name, and a checksum of what it does.

    The checksum is of bytecode, which changes with Python's version. So a user may vouch for a function by
    giving it the `fingerprint` that it had before, as an attribute.
    """
    vouched = getattr(function, "fingerprint", None)
    inherited = getattr(getattr(function, "__wrapped__", None), "fingerprint", None)  # `wraps` copies it
    if isinstance(vouched, str) and _FINGERPRINT.fullmatch(vouched) and vouched is not inherited:
        return vouched
    home = str(getattr(getattr(function, "func", function), "__module__", "")).partition(".")[0]
    try:
        return f"{name_of(function)} ({_Walk(home).digest(function)[:16]})"
    except (TypeError, RecursionError) as error:
        raise TypeError(
            f"reward {shown(name_of(function))} reads what can't be compared between runs ({error});"
            " let it read only numbers, arrays and functions"
        ) from None


def how_to_vouch(stored: Any, present: Any) -> str:
    """The end of a message on two settings that differ, if they are fingerprints with the same name."""
    there, here = (_FINGERPRINT.fullmatch(str(each)) for each in (stored, present))
    if not (there and here and there[1] == here[1]):
        return ""
    return f". If only Python's version has changed, set the function's .fingerprint = {stored!r}"


def definition(instance: Any, but: tuple[str, ...] = ()) -> dict[str, str]:
    """Checksums of an object's class, as "code", and of each attribute, as "setting NAME".

    An object of a library's class, this package's included, has only settings. What can't be copied,
    such as an open file, counts by its type.
    """
    kind = type(instance)
    home = kind.__module__.partition(".")[0]
    parts = {f"setting {name}": value for name, value in _attributes(instance).items() if name not in but}
    if not _Walk(home).is_library(kind.__module__):
        parts["code"] = kind
    return {name: _LenientWalk(home).digest(value)[:16] for name, value in parts.items()}


def _attributes(instance: Any) -> dict[str, Any]:
    """An object's attributes, without those that only cache what follows from the others."""
    return {
        name: value
        for name, value in vars(instance).items()
        if not isinstance(getattr(type(instance), name, None), cached_property)
    }


@cache
def _library_folders() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


class _Walk:
    """One pass through all that a value reads. Stored sweeps know rewards by its checksums, so keep them."""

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

    def is_library(self, module: str | None) -> bool:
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
            if self.is_library(value.__name__):
                return [value.__name__]
            return [(name, vars(value)[name]) for name in sorted(self.attributes & vars(value).keys())]
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, property):
            return [value.fget]
        if hasattr(value, "__func__"):  # a method of any kind
            return [value.__func__, getattr(value, "__self__", None)]
        if hasattr(value, "__wrapped__") and self.is_library(type(value).__module__):  # cached or compiled
            return [value.__wrapped__]
        if type(value).__name__ == "cached_property":
            return [value.func]
        return self._instance(value)

    def _instance(self, value: Any) -> list[Any]:
        """What copying the value would keep."""
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [reduced]
        if hasattr(value, "__dict__"):
            reduced = [_attributes(value) if part is vars(value) else part for part in reduced]
        return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in reduced)]

    def _function(self, function: FunctionType) -> list[Any]:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        if self.is_library(function.__globals__.get("__name__")):
            return [self._module_of(function), function.__qualname__, cells]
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
        if self.is_library(kind.__module__):
            return [self._module_of(kind), kind.__qualname__]
        members = [
            (name, member)
            for name, member in vars(kind).items()
            if (isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")))
            and not name.startswith("__annotate")  # what works out the annotations, which change no result
            and type(member).__name__ not in ("member_descriptor", "_tuplegetter")
        ]
        return [kind.__bases__, members]

    def _module_of(self, named: Any) -> str:
        return named.__module__


class _LenientWalk(_Walk):
    """For tasks and rules: they may hold open files, and derive from classes that a release may move."""

    def _instance(self, value: Any) -> list[Any]:
        try:
            return super()._instance(value)
        except TypeError, ValueError, RuntimeError:
            return []

    def _module_of(self, named: Any) -> str:
        return "snn_causal" if str(named.__module__).startswith("snn_causal.") else named.__module__


def _imported(name: str, package: str | None) -> ModuleType | None:
    """The module that an import inside a function names, absolutely or beside that function."""
    for spelling in (name, f".{name}"):
        try:
            return import_module(spelling, package)
        except ImportError, TypeError, ValueError:
            continue
    return None
