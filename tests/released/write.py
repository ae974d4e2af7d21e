"""How this folder was written. Run it only with release 0.1.0 installed, in a folder with model.toml."""

from pathlib import Path

import numpy as np

import snn_causal as sc


def save_plainly(dataset, path):
    """The same contents without netCDF, for tests to compare with."""
    arrays = {name: np.array(variable.values.tolist()) for name, variable in dataset.variables.items()}
    np.savez_compressed(path, **arrays, **{f"attribute {name}": v for name, v in dataset.attrs.items()})


def halve(folder):
    """Leave a sweep's folder as a kill would, once its first grid is done and the rest has not begun."""
    for name in ("results.nc", "results.csv"):
        Path(folder, name).unlink()


trials = sc.simulate(sc.presets.two_neuron(), 2, 2, seed=1)
sc.save_trials(trials, "trials.nc")
save_plainly(trials, "trials.npz")

curves = sc.learn(sc.presets.banana(), duration=2, runs=2, seed=1, checkpoint="checkpoint.nc")
sc.save_curves(curves, "curves.nc")
save_plainly(curves, "curves.npz")
save_plainly(sc.learn(sc.presets.banana(), duration=4, runs=2, seed=1), "unbroken.npz")
sc.learn(sc.presets.poisson(), "rstdp", duration=1, seed=1, checkpoint="synapses.nc")
save_plainly(sc.learn(sc.presets.poisson(), "rstdp", duration=2, seed=1), "synapses.npz")

Path("model.json").write_text(sc.load_network("model.toml").json)

save_plainly(sc.sweep("two_neuron", {"correlation": [0.0, 0.5]}, 40, seed=1, out="sweep"), "sweep.npz")
sc.sweep("model.toml", {"first.correlation": [0.0]}, 2, truth=False, out="model_sweep")
sc.sweep("deep", {"weights": [20]}, 1, settings={"size": 2}, truth=False, out="gain_sweep")
sc.sweep("banana", {"rate": [30]}, 2, learn={}, out="learning_sweep")
sampled = sc.sweep(
    "recurrent", {"correlation": [0.2]}, 10, seed=1, settings={"size": 120}, out="sampled_sweep"
)
save_plainly(sampled, "sampled_sweep.npz")
for name in ("sweep", "model_sweep", "gain_sweep", "learning_sweep", "sampled_sweep"):
    halve(name)
