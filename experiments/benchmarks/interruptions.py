"""Kills, Ctrl-Cs and second writers over the commands: python -m experiments.benchmarks.interruptions [COUNT]

Each trial starts from a folder of finished results, and disturbs a command that replaces them: at a random
moment, or in every other trial while it writes its files. The folder is then compared, byte for byte,
with those that undisturbed commands leave. It needs POSIX signals.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice, product
from pathlib import Path

FILES = {
    "run": ("trials.nc", "effects.csv", "discontinuity.png"),
    "learn": ("curves.nc", "curves.png", "checkpoint.nc"),
    "sweep": ("results.nc", "results.csv", "results.png"),
}
SIGNALS = {"kill": signal.SIGKILL, "Ctrl-C": signal.SIGINT}
DISTURBANCES = (*SIGNALS, "second writer")
WINDOWS = {"old": 2, "new": 12, "rival": 8}  # of each version's sweep; each window is one part
SEEDS = {"old": 1, "new": 2, "rival": 3}  # of each version's run and learn
WRITING_SECONDS = 0.5  # about as long as a command takes to write its files


class Fault(Exception):
    """A command broke one of its promises."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Fault(otherwise)


class Bench:
    """One command in three versions, whose results differ: the old one, a new one, and a rival."""

    def __init__(self, command: str, home: Path) -> None:
        self.command, self.home, self.out = command, home, home / "out"
        self.references = {}
        for version in SEEDS:  # the first also compiles, so the last one's time counts
            started = time.monotonic()
            self.finish(self.start(version))
            self.seconds = time.monotonic() - started
            self.references[version] = self.contents()
            self.out.rename(home / version)

    def start(self, version: str, flag: str = "--overwrite") -> subprocess.Popen:
        options = ["--seed", str(SEEDS[version]), "--replicates" if self.command == "run" else "--runs", "10"]
        options += ["--duration", "300" if self.command == "run" else "20000", *flag.split()]
        if self.command == "sweep":
            windows = [f"{10 + step} ms" for step in range(WINDOWS[version])]
            (self.home / f"{version}.toml").write_text(f"duration = 300\n[grid]\nwindow = {windows}")
            options = [f"{version}.toml"]
        words = [sys.executable, "-m", "snn_causal", self.command, *options, "--out", "out"]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(words, cwd=self.home, **pipes)

    def finish(self, process: subprocess.Popen) -> None:
        said = process.communicate()[1]
        require(process.returncode == 0 and "damaged" not in said, f"an undisturbed command said: {said}")

    def contents(self) -> dict[str, bytes]:
        paths = [self.out / name for name in FILES[self.command]]
        return {path.name: path.read_bytes() for path in paths if path.exists()}

    def holds(self) -> str:
        """The version that the folder holds whole, or "part". A mixed folder is a fault."""
        found = self.contents()
        versions = [version for version, files in self.references.items() if found.items() <= files.items()]
        require(versions, "the folder is mixed")
        return versions[0] if len(found) == len(FILES[self.command]) else "part"

    def parts(self) -> set[Path]:
        return set(self.out.glob("parts/[!.]*.npz"))

    def reset(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        shutil.copytree(self.home / "old", self.out)

    def await_moment(self, process: subprocess.Popen, chance: random.Random, writing: bool) -> None:
        while writing and process.poll() is None and not any(self.out.glob(".*.draft")):
            time.sleep(0.002)
        time.sleep(chance.uniform(0, WRITING_SECONDS if writing else self.seconds))

    def signalled(self, number: int, chance: random.Random, writing: bool) -> str:
        """Signal the new version, check that nothing is lost, and say what the folder held."""
        while True:  # until the signal finds the command still running
            self.reset()
            process = self.start("new")
            self.await_moment(process, chance, writing)
            if process.poll() is None:
                break
            self.finish(process)
        stored, ended = self.parts(), (self.out / FILES[self.command][0]).exists() and self._is_new()
        assert process.pid > 1  # and it is this script's own child, which has not been reaped
        assert process.pid != os.getpid()
        process.send_signal(number)
        said = process.communicate()[1]
        require(process.returncode != 0 or ended, "the signal was swallowed")
        require("error:" not in said, f"the signal became an error: {said}")
        held = self.holds()
        require(number == signal.SIGKILL or held == "new" or not writing, "Ctrl-C cut the writing short")
        self._carry_on(held, stored)
        return held + (", with a traceback" if "Traceback" in said else "")

    def _is_new(self) -> bool:
        try:
            return self.contents() == self.references["new"]
        except FileNotFoundError:  # the files are being replaced just now
            return False

    def _carry_on(self, held: str, stored: set[Path]) -> None:
        """Do as a user would, and check that the stored work leads to the undisturbed results."""
        if self.command == "sweep":
            self.finish(self.start("new"))
            require(stored <= self.parts(), "a stored part is gone")
            require(len(self.parts()) == WINDOWS["new"], "stored work was done again")
        elif (self.out / "unfinished.nc").exists():
            self.finish(self.start("new", "--resume"))
        elif held == "part":
            self.start("new", flag="").communicate()  # it finishes the writing, and then refuses
        else:
            return
        require(self.holds() == "new", "carrying on did not give the undisturbed results")

    def contested(self, chance: random.Random, at_once: bool) -> str:
        """Start the new version and its rival on one folder, and say how they ended."""
        self.reset()
        processes = {"new": self.start("new")}
        time.sleep(0 if at_once else chance.uniform(0, self.seconds))
        processes["rival"] = self.start("rival")
        said = {version: process.communicate()[1] for version, process in processes.items()}
        saved = [version for version, process in processes.items() if process.returncode == 0]
        for version in processes.keys() - saved:
            require(self.command != "sweep" and "another run is writing" in said[version], said[version])
        require(self.holds() in saved, "the folder holds the results of neither command that saved")
        return "both saved, in turn" if len(saved) == 2 else "one was refused"

    def trial(self, disturbance: str, seed: int, aimed: bool) -> str:
        chance = random.Random(seed)
        if disturbance in SIGNALS:
            return "left " + self.signalled(SIGNALS[disturbance], chance, aimed)
        return self.contested(chance, aimed)


def main(count: int = 100) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # children would inherit an ignored Ctrl-C
    outcomes: Counter[tuple[str, str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        benches = {command: Bench(command, Path(tempfile.mkdtemp(dir=folder))) for command in FILES}
        kinds = cycle(product((False, True), DISTURBANCES, FILES))
        for seed, (aimed, disturbance, command) in enumerate(islice(kinds, count)):
            try:
                outcome = benches[command].trial(disturbance, seed, aimed)
            except Fault as fault:
                outcome = f"FAULT: {fault}"
            outcomes[command, disturbance, outcome] += 1
            print(f"{seed + 1}/{count} {command}, {disturbance}: {outcome}", file=sys.stderr)
    for (command, disturbance, outcome), times in sorted(outcomes.items()):
        print(f"{command:6}{disturbance:15}{times:3} × {outcome}")
    faults = sum(times for (*_, outcome), times in outcomes.items() if outcome.startswith("FAULT"))
    print(f"{faults} faults in {count} trials")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
