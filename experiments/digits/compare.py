"""Compare the rules on equal terms. Each run leaves a record in --out, and none is run twice."""

from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

from . import commands, data, records, rewarded
from .task import Settings

CORRELATIONS = (0.0, 0.5, 0.9)
TUNING_SEED, SEEDS = 100, range(3)
# These two differ by little, with an SD of 0.4 points, so an interval of ± 0.2 takes more seeds.
CLOSE, CLOSE_SEEDS = {("currents", "discontinuity"), ("currents", "observed")}, range(16)
RULES = {
    "currents": ("discontinuity", "observed", "perturbation", "frozen"),
    "spikes": ("discontinuity", "rstdp", "frozen"),
}
RATES = {"currents": (0.015, 0.045, 0.135), "spikes": (0.0007, 0.002, 0.006)}
SHOWINGS = {"currents": 256_000, "spikes": 32_000}
SMALL = {"currents": {"neurons": 64, "readout_rate": 0.01, "shift": 0}, "spikes": {"neurons": 32}}
NAMING = ("coding", "rule", "correlation", "leak", "rate", "bandwidth", "seed")  # a record's file name


def cells(coding: str, scale: float) -> Iterator[Settings]:
    """All that differs between these is the rule and the correlation."""
    for correlation, rule in product(CORRELATIONS, RULES[coding]):
        showings = max(round(scale * SHOWINGS[coding]), 1)
        yield rewarded.tuned(
            rule=rule, coding=coding, correlation=correlation, showings=showings, **SMALL[coding]
        )


class Study:
    """Runs that are tuned on held-out images and then tested, with their records in the folder `out`."""

    def __init__(self, name: str, folder: Path, out: Path) -> None:
        self.name, self.out = name, out
        self.splits = {"validation": data.load(folder, validate=True), "test": data.load(folder)}
        out.mkdir(parents=True, exist_ok=True)

    def test_the_best(self, candidates: list[Settings], seeds: range) -> None:
        """Choose among the candidates with one seed, and test the choice with these others."""
        best = candidates[0]
        if len(candidates) > 1:
            best = max(
                candidates, key=lambda one: self._accuracy(replace(one, seed=TUNING_SEED), "validation")
            )
        for seed in seeds:
            self._accuracy(replace(best, seed=seed), "test")

    def _accuracy(self, settings: Settings, split: str) -> float:
        name = "-".join([self.name, split, *(str(getattr(settings, field)) for field in NAMING)])
        path = self.out / f"{name}.json"
        if not path.exists():
            training, scored = self.splits[split]
            curve = (self.name, split, settings.seed) == ("comparison", "test", SEEDS[0])
            result = rewarded.record(
                rewarded.train(training, settings), scored, curve, study=self.name, split=split
            )
            records.write(result | {"fields": None}, path)
        result = records.read(path)
        if result["settings"] != asdict(settings):
            raise ValueError(f"{path} is of a run with other settings; choose another folder")
        print(f"{name}: {result['accuracy']:.2f}", flush=True)
        return result["accuracy"]


def parser(description: str | None) -> ArgumentParser:
    """The options of a command that runs a `Study`."""
    made = commands.parser(description)
    made.add_argument("--out", type=Path, required=True, help="the folder for the records")
    made.add_argument("--scale", type=commands.within(float, 0), default=1.0, help="of the showings")
    return made


def main(arguments: list[str] | None = None) -> None:
    options = parser(__doc__)
    options.add_argument("--codings", nargs="+", choices=RULES, default=list(RULES))
    given = options.parse_args(arguments)
    study = Study("comparison", given.data, given.out)
    for coding in given.codings:
        for cell in cells(coding, given.scale):
            rates = (0.0,) if cell.rule == "frozen" else RATES[coding]
            seeds = CLOSE_SEEDS if (coding, cell.rule) in CLOSE else SEEDS
            study.test_the_best([replace(cell, rate=rate) for rate in rates], seeds)


if __name__ == "__main__":
    commands.run(main)
