"""Model files: TOML with the same fields as the Python classes."""

import inspect
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ..support.checks import choice, shown
from . import presets
from .layer import Layer, Poisson, Stimulus
from .learning import Learning
from .network import Network
from .neuron import Neuron, adaptive_lif, lif
from .projection import Projection
from .reward import Expression

MAX_BYTES = 50_000_000
_NEURONS = {"lif": lif, "adaptive_lif": adaptive_lif}
Form = TypeVar("Form", bound="Section")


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


class _Layer(Section):
    size: int
    neuron: str = "lif"
    correlation: Any = None
    parameters: dict[str, Any] = {}


class _Poisson(Section):
    size: int
    rate: Any = None
    shared: Any = None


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


class _Stimulus(Section):
    values: dict[str, Any] = {}
    order: str = ""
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
    inputs: dict[str, _Poisson] = {}
    projections: dict[str, _Projection] = {}
    stimulus: _Stimulus = _Stimulus()
    learning: _Learning = _Learning()
    dt: Any = None
    window: Any = None
    trace_tau: Any = None
    reward_noise: Any = None
    reward_lag: Any = None
    goal: str = ""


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


def read_toml(path: Path, form: type[Form]) -> Form:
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
    """The network in a model file. Nothing in the file is run."""
    path = Path(path)
    with located(path):
        model = read_toml(path, _Model)
        neurons = {name: make() for name, make in _NEURONS.items()}
        for name, neuron in model.neurons.items():
            with located(f"neurons.{name}"):
                neurons[name] = Neuron(**neuron.given())
        layers = [
            Layer(
                name, neuron=neurons[choice(f"{name}.neuron", layer.neuron, neurons)], **layer.given("neuron")
            )
            for name, layer in model.layers.items()
        ]
        return Network(
            layers,
            Expression(model.reward, **model.constants),
            [Projection(name=name, **projection.given()) for name, projection in model.projections.items()],
            [Poisson(name, **source.given()) for name, source in model.inputs.items()],
            Stimulus(flattened(model.stimulus.values), **model.stimulus.given("values")),
            learning=Learning(flattened(model.learning.weights), **model.learning.given("weights")),
            name=path.stem,
            **model.given(
                "version",
                "layers",
                "reward",
                "constants",
                "neurons",
                "inputs",
                "projections",
                "stimulus",
                "learning",
            ),
        )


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
