"""Every use of Numba that its documentation does not promise to keep. Each has a test of its own.

They are the setting for its cache folder, how it loads from there, and how arrays and tuples are held inside
compiled code.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.core import caching, cgutils
from numba.core.runtime import rtsys


@contextmanager
def caching_beside_the_source() -> Iterator[None]:
    """Have Numba keep machine code in a function's `__pycache__`, even if the user set NUMBA_CACHE_DIR."""
    settings: Any = numba.config
    usual, settings.CACHE_DIR = settings.CACHE_DIR, ""
    try:
        yield
    finally:
        settings.CACHE_DIR = usual


@contextmanager
def loading_without_the_compiler(function: Any) -> Iterator[None]:
    """Have Numba load this function's machine code with only its run time.

    It would first import all that it can compile, which takes longer than a short simulation.
    """
    loader: Any = caching.Cache
    usual = loader.load_overload

    def load(cache: Any, signature: Any, context: Any) -> Any:
        if cache._py_func is not function:  # another thread's
            return usual(cache, signature, context)
        rtsys.initialize(context)
        return cache._load_overload(signature, context)

    loader.load_overload = load
    try:
        yield
    finally:
        loader.load_overload = usual


def array_parts(context: Any, builder: Any, kind: Any, array: Any) -> tuple[Any, list[Any], list[Any]]:
    """An array's pointer to its data, its shape, and its strides in bytes, as LLVM values."""
    view = context.make_array(kind)(context, builder, array)
    return view.data, cgutils.unpack_tuple(builder, view.shape), cgutils.unpack_tuple(builder, view.strides)


def array_from_parts(context: Any, builder: Any, kind: Any, address: Any, shape: Any, strides: Any) -> Any:
    """An array over memory that someone else keeps alive."""
    view = context.make_array(kind)(context, builder)
    data = builder.inttoptr(address, view.data.type)
    itemsize = address.type(kind.dtype.bitwidth // 8)
    context.populate_array(view, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None)
    return view._getvalue()


def tuple_from_parts(context: Any, builder: Any, kind: Any, fields: list[Any]) -> Any:
    return context.make_tuple(builder, kind, fields)
