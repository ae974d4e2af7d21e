"""The versions that results carry."""

import json
from functools import cache
from importlib.metadata import version

from .release import __version__

# Raise a method's number whenever the same settings give other numbers than in the last release, unless
# they are only another sample of the same quantity. Sweeps store these with each point, and mark the points
# that were made under other ones. Release 0.1.0 had all 1.
REVISIONS = {
    "simulation of presets": 1,
    "simulation of other models": 2,
    "true effects": 1,
    "estimates": 2,
    "learning": 1,
    "learning with no bandwidth given": 2,
}


@cache
def versions() -> str:
    """This package's version and those of the libraries that shape its numbers, as JSON."""
    libraries = {name: version(name) for name in ("brian2", "numba", "numpy")}
    return json.dumps({"snn_causal": __version__, **libraries})
