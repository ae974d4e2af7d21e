"""Time and memory of the figures, start-up and drawing included: python -m experiments.benchmarks.paper

With several seeds, it also shows which verdicts differ between them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import pandas as pd


def measured(arguments: list[str], environment: dict[str, str]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU and peak gigabytes of one `python -m experiments`."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "experiments", *arguments]
    child = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak / 1e9


def compare(folders: dict[int, Path]) -> None:
    """Print the claims whose verdict is not the same under every seed, or is undecided under any."""
    verdicts = pd.DataFrame(
        {
            f"seed {seed}": pd.read_csv(folder / "claims.csv", index_col=["panel", "claim"]).verdict
            for seed, folder in folders.items()
        }
    )
    firm = (verdicts.nunique(axis=1) == 1) & (verdicts != "undecided").all(axis=1)
    print(f"{firm.sum()} of {len(firm)} verdicts are decided, and the same under every seed.")
    if not firm.all():
        print(verdicts[~firm].to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=["paper", "extra"], help="each is timed on its own")
    parser.add_argument(
        "--cold", action="store_true", help="start with no compiled kernels, as a first run does"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="make each group with each")
    parser.add_argument("--out", help="keep the figures here, in a folder for each seed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        caches = {name: os.path.join(scratch, name) for name in ("SNN_CAUSAL_CACHE", "NUMBA_CACHE_DIR")}
        environment = dict(os.environ) | (caches if options.cold else {})
        folders = {seed: Path(options.out or scratch, f"seed-{seed}") for seed in options.seeds}
        for (seed, folder), group in product(folders.items(), options.groups):
            seconds, cpu, peak = measured([group, "--seed", str(seed), "--out", str(folder)], environment)
            usage = f"{seconds:.0f} s on the clock, {cpu:.0f} s of CPU, {peak:.2f} GB at most"
            print(f"{group}, seed {seed}: {usage}", flush=True)
        if len(folders) > 1:
            compare(folders)


if __name__ == "__main__":
    main()
