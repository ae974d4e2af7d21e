"""Causal credit assignment in spiking networks by the spiking discontinuity."""

from importlib import import_module
from typing import Any

import lazy_loader

from .support.release import __version__ as __version__

# `__init__.pyi` lists the public names. Each loads on first use, so that importing the package loads
# neither Brian2 nor Numba. lazy_loader can't reach a module two levels down, so those are added here.
_NESTED_MODULES = {"presets": ".model.presets", "rules": ".learning.rules"}
_load, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted([*_names, *_NESTED_MODULES])


def __getattr__(name: str) -> Any:
    if name in _NESTED_MODULES:
        return import_module(_NESTED_MODULES[name], __name__)
    return _load(name)


def __dir__() -> list[str]:
    return __all__
