"""Time and memory of the figures, start-up and drawing included: python -m experiments.benchmarks.paper"""

import argparse
import os
import subprocess
import sys
import tempfile
import time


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=["paper", "extra"], help="each is timed on its own")
    parser.add_argument(
        "--cold", action="store_true", help="start with no compiled kernels, as a first run does"
    )
    parser.add_argument("--out", help="keep the figures in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        caches = {name: os.path.join(scratch, name) for name in ("SNN_CAUSAL_CACHE", "NUMBA_CACHE_DIR")}
        environment = dict(os.environ) | (caches if options.cold else {})
        for group in options.groups:
            seconds, cpu, peak = measured([group, "--out", options.out or scratch], environment)
            print(
                f"{group}: {seconds:.0f} s on the clock, {cpu:.0f} s of CPU, {peak:.2f} GB at most",
                flush=True,
            )


if __name__ == "__main__":
    main()
