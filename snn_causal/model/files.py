"""Model files: TOML with the same fields as the Python classes."""

import inspect
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from ..support.checks import choice, shown
from . import presets
from .archive import SUFFIX, read_archive
from .inputs import Input, Poisson, SpikeTimes
from .layer import Layer
from .learning import Learning
from .network import Network
from .neuron import Neuron, adaptive_lif, lif
from .projection import Projection
from .reward import Expression
from .settings import OF_NETWORK
from .stimulus import Stimulus
from .synapse import Synapse

MAX_BYTES = 50_000_000
_NEURONS = {"lif": lif, "adaptive_lif": adaptive_lif}


class Section(BaseModel):
    """A table of a TOML file. The classes that it fills check the values and hold the defaults."""

    model_config = ConfigDict(extra="forbid", strict=True)

    def given(self, *but: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set - set(but)}


class _Neuron(Section):
    equations: str
    threshold: str
    reset: str = ""
    refractory: Any = None
    method: str | None = None
    parameters: dict[str, Any] = {}
    floor: dict[str, Any] = {}
    regular: list[dict[str, Any]] = []


class _Layer(Section):
    size: int
    neuron: str = "lif"
    correlation: Any = None
    parameters: dict[str, Any] = {}


class _Input(Section):
    size: int
    rate: Any = None
    shared: Any = None
    parameters: dict[str, Any] = {}
    regular: list[dict[str, Any]] = []
    indices: Any = None
    times: Any = None
    period: Any = None


class _Synapse(Section):
    equations: str = ""
    on_pre: Any = ""
    on_post: Any = ""
    regular: list[dict[str, Any]] = []
    method: str | None = None
    weight: str = ""
    parameters: dict[str, Any] = {}


class _Projection(Section):
    source: str
    target: str
    weights: Any
    kind: str = ""
    variable: str = ""
    delay: Any = None
    probability: Any = None
    spread: Any = None
    seed: int = 0
    synapse: str = ""
    delays: dict[str, Any] = {}


class _Stimulus(Section):
    values: dict[str, Any] = {}
    order: Any = ""
    rest: bool = False
    hold: int = 1


class _Learning(Section):
    weights: dict[str, Any] = {}
    rates: dict[str, Any] = {}
    decay: Any = None
    baseline: int = 0


class _Model(Section):
    version: Literal[1] = 1
    layers: dict[str, _Layer]
    reward: str
    constants: dict[str, Any] = {}
    neurons: dict[str, _Neuron] = {}
    synapses: dict[str, _Synapse] = {}
    inputs: dict[str, _Input] = {}
    projections: dict[str, _Projection] = {}
    stimulus: _Stimulus = _Stimulus()
    learning: _Learning = _Learning()
    dt: Any = None
    window: Any = None
    trace_tau: Any = None
    reward_noise: Any = None
    reward_lag: Any = None
    goal: str = ""
    episode: Any = None


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put the place in front of any complaint about bad input."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{place}: {error}") from None
    except RecursionError:
        raise ValueError(f"{place}: lists nest too deep; a matrix is a list of lists") from None


def flattened(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads `a.b = 1` as a table in a table; this gives the key "a.b" back."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = flattened(value) if isinstance(value, dict) else {"": value}
        flat |= {f"{key}.{name}".rstrip("."): item for name, item in inner.items()}
    return flat


def read_toml[Form: Section](path: Path, form: type[Form]) -> Form:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"the file is over {MAX_BYTES // 10**6} MB; build so large a model in Python")
    try:
        return form.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise ValueError("the file is not UTF-8 text, which TOML requires; save it as UTF-8") from None
    except ValidationError as failure:
        errors = sorted(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        *outer, key = map(str, errors[0]["loc"])
        place = ".".join([*outer, key])
        if errors[0]["type"] == "extra_forbidden":
            choice(f"{'.'.join(outer)} key".strip(), key, _section(form, outer).model_fields)
        if errors[0]["type"] == "missing":
            raise ValueError(f"{place} is missing; add it") from None
        raise ValueError(f"{place} is {shown(errors[0]['input'])}; {errors[0]['msg'].lower()}") from None


def _section(form: Any, place: list[str]) -> Any:
    for step in place:
        form = form.model_fields[step].annotation if hasattr(form, "model_fields") else form.__args__[1]
    return form


def load_network(path: str | os.PathLike[str]) -> Network:
    """Read a model file. Nothing in it is run.

    Parameters
    ----------
    path : path
        A TOML file with the fields of `Network` and a table for each part, or what `save_network` wrote.

    Returns
    -------
    Network
        From TOML, it is named after the file.

    Examples
    --------
    >>> with open("pair.toml", "w") as file:
    ...     print('reward = "trace[0]"\\nlayers.pair = {size = 2}', file=file)
    >>> sc.load_network("pair.toml").size
    2
    """
    path = Path(path)
    with located(path):
        if path.suffix == SUFFIX:
            return read_archive(path)
        model = read_toml(path, _Model)
        neurons = {name: make() for name, make in _NEURONS.items()} | _models(model, "neurons", Neuron)
        synapses = _models(model, "synapses", Synapse)
        return Network(
            [Layer(name, **_resolved(name, each, "neuron", neurons)) for name, each in model.layers.items()],
            Expression(model.reward, **model.constants),
            [
                Projection(name=name, **_resolved(name, each, "synapse", synapses))
                for name, each in model.projections.items()
            ],
            [_input(name, source) for name, source in model.inputs.items()],
            Stimulus(flattened(model.stimulus.values), **model.stimulus.given("values")),
            learning=Learning(flattened(model.learning.weights), **model.learning.given("weights")),
            name=path.stem,
            **{
                name: value
                for name, value in model.given().items()
                if name in OF_NETWORK and name != "reward"
            },
        )


def _input(name: str, section: _Input) -> Input:
    fields = section.given()
    kind: Any = SpikeTimes if fields.keys() & {"indices", "times", "period"} else Poisson
    for key in fields:
        choice(f"inputs.{name}: key of {kind.__name__}", key, inspect.signature(kind).parameters)
    return kind(name, **({"indices": None, "times": None} if kind is SpikeTimes else {}) | fields)


def _models(model: _Model, table: str, kind: type) -> dict[str, Any]:
    """The neuron or synapse models that the file defines."""
    made = {}
    for name, section in getattr(model, table).items():
        with located(f"{table}.{name}"):
            made[name] = kind(**section.given())
    return made


def _resolved(name: str, section: Section, field: str, models: dict[str, Any]) -> dict[str, Any]:
    """A part's fields, with the model in place of its name."""
    fields = section.given(field)
    if model := getattr(section, field):
        fields[field] = models[choice(f"{name}.{field}", model, models)]
    return fields


def own_arguments(model: object) -> list[str]:
    """The settings that a preset applies itself, since they shape the network that it builds."""
    if not isinstance(model, str) or model not in presets.__all__:
        return []
    parameters = inspect.signature(getattr(presets, model)).parameters
    return [name for name in parameters if name != "settings"]


def build_network(model: str | os.PathLike[str] | Network, settings: Mapping[str, Any]) -> Network:
    """A preset by name, a model file or a network, with `settings` applied."""
    if isinstance(model, Network):
        return model.set(settings)
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"model is {shown(model)}; give a Network, a preset's name or a model file")
    if model not in presets.__all__ and (Path(model).suffix or Path(model).is_file()):
        return load_network(model).set(settings)
    return getattr(presets, choice("model", model, presets.__all__))(**settings)
