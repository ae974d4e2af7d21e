"""The versions that results carry."""

import json
from functools import cache
from importlib.metadata import version

from .. import __version__


@cache
def versions() -> str:
    """This package's version and those of the libraries that shape its numbers, as JSON."""
    libraries = {name: version(name) for name in ("brian2", "numba", "numpy")}
    return json.dumps({"snn_causal": __version__, **libraries})
