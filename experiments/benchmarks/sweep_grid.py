"""`sc.sweep` beside one batched Brian2 C++ run and rdrobust: python -m experiments.benchmarks.sweep_grid

Both sides simulate 19 × 19 × 5 two-neuron networks, and estimate each neuron's effect with an automatic
bandwidth and a robust interval. The sweep also checks its diagnostics and writes its files.
Brian2's time leaves out building, and rdrobust runs on every core.
"""

import argparse
import contextlib
import io
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from rdrobust import rdrobust

import snn_causal as sc

from . import rivals

GRID = {"weights[0]": range(2, 21), "weights[1]": range(2, 21), "correlation": [0.01, 0.25, 0.5, 0.75, 0.99]}


def ours(duration: float, truth: bool, repeats: int = 2) -> tuple[float, np.ndarray]:
    """The best seconds once the kernels are loaded, and the estimates over (point, neuron)."""
    options = {"estimate": {"method": "discontinuity"}, "truth": truth, "progress": False}
    sc.sweep("two_neuron", {"correlation": [0.1, 0.9]}, 20, **options)
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            started, used = time.perf_counter(), time.process_time()
            results = sc.sweep("two_neuron", GRID, duration, out=folder, **options)
            times.append((time.perf_counter() - started, time.process_time() - used))
    seconds, used = min(times)
    print(f"sc.sweep, truth={truth}: {seconds:.1f} s ({used:.1f} s of CPU)", flush=True)
    return seconds, results.effect.values.reshape(-1, 2)


def fitted(job: tuple[np.ndarray, np.ndarray]) -> list[float]:
    """One point's two effects, from its drives and traces over (window, neuron)."""
    drive, trace = job
    reward = (-0.03 * trace[:, 0] + 0.02 * trace[:, 1] + 2e-5 * trace[:, 1] ** 2 - 4) ** 2
    effects = [np.nan, np.nan]
    for neuron in (0, 1):
        with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):  # too few windows
            effects[neuron] = rdrobust(reward, drive[:, neuron], c=1).coef.iloc[0, 0]
    return effects


def theirs(duration: float, sample: np.ndarray) -> tuple[float, float, np.ndarray]:
    """Brian2's seconds, rdrobust's seconds scaled to all points, and the sample's estimates."""
    points = np.stack(np.meshgrid(*GRID.values(), indexing="ij"), axis=-1).reshape(-1, 3)
    simulating, records, _ = rivals.brian2_layer(points[:, :2], points[:, 2], duration)
    jobs = [tuple(records[name][:, 2 * at : 2 * at + 2] for name in ("Z", "s")) for at in sample]
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each process has one core
    with ProcessPoolExecutor(rivals.CORES, get_context("spawn")) as pool:
        list(pool.map(fitted, jobs[: 2 * rivals.CORES]))  # start-up is not timed
        started = time.perf_counter()
        effects = np.array(list(pool.map(fitted, jobs)))
        return simulating, (time.perf_counter() - started) * len(points) / len(sample), effects


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration", type=float, default=500, help="seconds of each run")
    parser.add_argument("--sample", type=int, help="time rdrobust on so many points, and scale; default: all")
    options = parser.parse_args()
    alone, effects = ours(options.duration, truth=False)
    with_truth = ours(options.duration, truth=True)[0]
    sample = np.random.default_rng(0).permutation(len(effects))[: options.sample]
    simulating, estimating, others = theirs(options.duration, sample)
    total = simulating + estimating
    print(f"Brian2: {simulating:.1f} s; rdrobust: {estimating:.1f} s (from {len(sample)} points); no truth")
    print(f"Ratio: {total / alone:.1f} without the truth, {total / with_truth:.1f} with it")
    both = np.isfinite(effects[sample] + others)
    for name, found in (("sc.sweep", effects[sample]), ("rdrobust", others)):
        print(f"Median effects, {name}: {np.nanmedian(np.where(both, found, np.nan), axis=0).round(2)}")


if __name__ == "__main__":
    main()
