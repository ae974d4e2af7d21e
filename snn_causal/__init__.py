"""Causal credit assignment in spiking networks by the spiking discontinuity."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that importing the package loads neither Brian2 nor Numba.
_MODULES = {"rules": "learning.rules", "plot": "plot", "presets": "model.presets"}
_NAMES = {
    "Expression": "model.reward",
    "Layer": "model.layer",
    "Learning": "model.learning",
    "Network": "model.network",
    "Neuron": "model.neuron",
    "Plasticity": "model.plasticity",
    "Poisson": "model.inputs",
    "SpikeTimes": "model.inputs",
    "Signal": "model.units",
    "Regular": "model.regular",
    "save_network": "model.archive",
    "from_brian2": "importing",
    "to_neo": "trials.spike_trains",
    "to_pynapple": "trials.spike_trains",
    "Projection": "model.projection",
    "Rule": "learning",
    "Synapse": "model.synapse",
    "Task": "learning",
    "Weights": "learning",
    "Stimulus": "model.inputs",
    "adaptive_lif": "model.neuron",
    "learn": "learning",
    "learned_network": "learning",
    "lif": "model.neuron",
    "load_curves": "learning",
    "save_curves": "learning",
    "load_network": "model.files",
    "as_trials": "trials",
    "attach": "attaching",
    "bias_variance": "estimators",
    "estimate": "estimators",
    "load_trials": "trials",
    "save_csv": "trials",
    "save_trials": "trials",
    "simulate": "simulation",
    "sweep": "sweeps",
    "true_effect": "simulation",
}
__all__ = sorted([*_MODULES, *_NAMES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{_MODULES[name]}", __name__)
    if name in _NAMES:
        return getattr(import_module(f".{_NAMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
