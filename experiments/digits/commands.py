"""What the commands share."""

import argparse
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import records


def parser(description: str | None, data: bool = True) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    if data:
        made.add_argument("--data", type=Path, required=True, help="the folder with MNIST's four IDX files")
    return made


def add_run_options(made: argparse.ArgumentParser) -> None:
    made.add_argument("--seed", type=within(int, 0, 2**31), default=0)
    made.add_argument("--validate", action="store_true", help="score held-out training images, for tuning")
    made.add_argument("--out", type=Path, help="a new JSON file for the run's record")


def within(kind: Callable[[str], float], low: float, high: float = math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if not (low <= value <= high and math.isfinite(value)):
            span = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise argparse.ArgumentTypeError(f"is {text}; give a number {span}")
        return value

    return number


def single_run(job: Callable[[], records.Record], out: Path | None) -> None:
    """Run the job, keep its record, and end with the accuracy on a line of its own."""
    if out:
        if out.exists():
            raise ValueError(f"{out} already exists; choose another place, or delete it")
        out.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(out.parent, os.W_OK):
            raise PermissionError(f"{out.parent} is read-only; choose another place")
    result = job()
    print(f"Trained on {result['showings']:,} showings in {result['seconds']:.1f} s.")
    print(f"Accuracy on the {result['split']} images, in percent:")
    print(f"{result['accuracy']:.2f}")
    if out:
        records.write(result, out)


def run(main: Callable[[], Any]) -> None:
    """Bad input ends the command with one line."""
    try:
        main()
    except (ValueError, OSError) as error:
        sys.exit(str(error))
