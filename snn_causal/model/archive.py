"""A whole network in one file: a zip of NumPy arrays, one of which holds its fields as JSON."""

import dataclasses
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..support.checks import choice, require_memory, shown
from ..support.files import atomic
from .inputs import Poisson, SpikeTimes
from .layer import Layer
from .learning import Learning
from .network import Network
from .neuron import Neuron
from .plasticity import Plasticity
from .projection import Listed, Projection
from .regular import Regular
from .reward import Expression
from .stimulus import Stimulus
from .synapse import Synapse
from .units import Quantity, Signal, as_quantity

SUFFIX = ".npz"
FORMAT = ["snn_causal.network", 1]
_PARTS = (
    Network,
    Layer,
    Neuron,
    Poisson,
    SpikeTimes,
    Stimulus,
    Projection,
    Listed,
    Synapse,
    Plasticity,
    Regular,
    Learning,
)
# All that a file can ask for. Each checks what it is given.
_MAKERS: dict[str, Any] = {
    **{kind.__name__: kind for kind in _PARTS},
    "Signal": Signal,
    "Quantity": lambda value, dims: as_quantity(
        "a value", Quantity(np.asarray(value, float), tuple(map(float, dims)))
    ),
    "Expression": lambda text, constants: Expression(text, **constants),
    "mapping": dict,
}


def save_network(network: Network, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write a network, with every synapse and starting value, for `load_network` and the commands.

    Opening the file runs no code, so the reward must be text or an `Expression`.

    Parameters
    ----------
    network : Network
        Described by hand, or from `from_brian2`.
    path : path
        Its name ends in .npz.
    overwrite : bool
        Replace a file that exists.

    Examples
    --------
    >>> sc.save_network(sc.presets.deep(), "deep.npz")
    >>> sc.load_network("deep.npz") == sc.presets.deep()
    True
    """
    if not isinstance(network, Network):
        raise TypeError(f"network is {shown(network)}; give a Network")
    if not isinstance(network.reward, Expression):
        raise ValueError("the reward is a Python function, which a file can't hold; set one in text first")
    if Path(path).suffix != SUFFIX:
        raise ValueError(f"path is {shown(str(path))}; give a name that ends in {SUFFIX}")
    arrays: dict[str, Any] = {}
    fields = json.dumps({"format": FORMAT, "network": _encoded(network, arrays)})
    with atomic(path, overwrite) as scratch:
        np.savez(scratch, fields=np.frombuffer(fields.encode(), np.uint8), **arrays)


def _encoded(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Plain JSON. Each array goes into `arrays`, and leaves its name."""
    fields: Mapping[str, Any]
    match value:
        case np.ndarray():
            arrays[name := f"array{len(arrays)}"] = value
            return {"array": name}
        case np.generic():
            return value.item()
        case tuple() | list():
            return [_encoded(item, arrays) for item in value]
        case Signal():
            kind, fields = (
                "Signal",
                {"values": Quantity(value.value, value.dims), "dt": value.dt, "start": value.start},
            )
        case Expression():
            kind, fields = "Expression", {"text": value.text, "constants": value.constants}
        case Mapping():
            kind, fields = "mapping", value
        case _ if dataclasses.is_dataclass(value):
            kind = type(value).__name__
            fields = {each.name: getattr(value, each.name) for each in dataclasses.fields(value) if each.init}
        case _:
            return value
    return {"kind": kind, "fields": {name: _encoded(item, arrays) for name, item in fields.items()}}


def read_archive(path: Path) -> Network:
    try:
        with zipfile.ZipFile(path) as members:
            require_memory(
                3 * sum(member.file_size for member in members.infolist()), "the network", "shrink it"
            )
        with np.load(path, allow_pickle=False) as archive:
            content = json.loads(archive["fields"].tobytes())
            if content["format"] != FORMAT:
                raise ValueError(f"the format is {shown(content['format'])}; use the release that wrote it")
            network = _decoded(content["network"], archive)
    except zipfile.BadZipFile, zlib.error, EOFError, KeyError, AttributeError, json.JSONDecodeError:
        network = None
    if not isinstance(network, Network):
        raise ValueError("the file is damaged, or save_network did not write it")
    return network


def _decoded(value: Any, archive: Mapping[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return tuple(_decoded(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return archive[value["array"]]
    fields = {name: _decoded(item, archive) for name, item in value["fields"].items()}
    return _MAKERS[choice("kind", value["kind"], _MAKERS)](**fields)
