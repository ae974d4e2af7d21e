"""Compare the rules on equal terms. Each run leaves a record in --out, and none is run twice."""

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


def cells(coding: str, scale: float) -> Iterator[Settings]:
    """All that differs between these is the rule and the correlation."""
    for correlation, rule in product(CORRELATIONS, RULES[coding]):
        showings = max(round(scale * SHOWINGS[coding]), 1)
        yield rewarded.tuned(
            rule=rule, coding=coding, correlation=correlation, showings=showings, **SMALL[coding]
        )


def _outcome(settings: Settings, sets: tuple[data.Digits, data.Digits], split: str, out: Path) -> float:
    name = f"{split}-{settings.coding}-{settings.rule}-{settings.correlation}-{settings.rate}-{settings.seed}"
    path = out / f"{name}.json"
    if not path.exists():
        reported = split == "test"
        trained = rewarded.train(sets[0], settings)
        curve = reported and settings.seed == SEEDS[0]
        result = rewarded.record(trained, sets[1], curve, study="comparison", split=split)
        records.write(result | {"fields": None}, path)
    result = records.read(path)
    if result["settings"] != asdict(settings):
        raise ValueError(f"{path} is of a run with other settings; choose another folder")
    print(f"{name}: {result['accuracy']:.2f}", flush=True)
    return result["accuracy"]


def compare(folder: Path, codings: list[str], scale: float, out: Path) -> None:
    """Each rule takes the best of the same rates on held-out images, and is then tested on new seeds."""
    tuning, testing = data.load(folder, validate=True), data.load(folder)
    out.mkdir(parents=True, exist_ok=True)
    for coding in codings:
        for cell in cells(coding, scale):
            rate = 0.0
            if cell.rule != "frozen":
                tried = [replace(cell, rate=one, seed=TUNING_SEED) for one in RATES[coding]]
                rate = max(tried, key=lambda settings: _outcome(settings, tuning, "validation", out)).rate
            for seed in CLOSE_SEEDS if (coding, cell.rule) in CLOSE else SEEDS:
                _outcome(replace(cell, rate=rate, seed=seed), testing, "test", out)


def main(arguments: list[str] | None = None) -> None:
    parser = commands.parser(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the records")
    parser.add_argument("--codings", nargs="+", choices=RULES, default=list(RULES))
    parser.add_argument("--scale", type=commands.within(float, 0), default=1.0, help="of the showings")
    given = parser.parse_args(arguments)
    compare(given.data, given.codings, given.scale, given.out)


if __name__ == "__main__":
    commands.run(main)
