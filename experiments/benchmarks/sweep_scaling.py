"""Time and memory against the number of points: python -m experiments.benchmarks.sweep_scaling [POINTS...]

Each size is one `snn-causal sweep` of 2 s runs, with start-up, the truth, the files and the picture.
It is then run again, which only reads what is stored and writes the results.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SWEEP = """
duration = 2
[grid]
"weights[0]" = {{ from = 5, to = 20, count = {count} }}
"weights[1]" = {{ from = 5, to = 20, count = 10 }}
correlation = {{ from = 0, to = 0.9, count = 5 }}
"""


def timed(folder: Path) -> str:
    """The command's time and peak memory."""
    command = [sys.executable, "-m", "snn_causal", "sweep", "sweep.toml", "--out", "results"]
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("the sweep failed")
    seconds, memory = (
        time.perf_counter() - started,
        usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    )
    return f"{seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {memory / 1e6:.0f} MB"


def measure(points: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "sweep.toml").write_text(SWEEP.format(count=points // 50))
        return f"{points:,} points: {timed(folder)}; again: {timed(folder)}"


if __name__ == "__main__":
    measure(100)  # compiles the kernels, if they are not cached yet
    for size in map(int, sys.argv[1:] or (100, 1000, 10_000, 100_000)):
        print(measure(size), flush=True)
