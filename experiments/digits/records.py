"""What one run leaves for the table and the pictures."""

import json
from pathlib import Path
from typing import Any

import numpy as np

import snn_causal as sc

from .data import CLASSES

FORMAT = "snn_causal.digits 1"
MOST_FIELDS = 100
Record = dict[str, Any]


def accuracy(predicted: np.ndarray, labels: np.ndarray) -> float:
    return round(100 * float(np.mean(predicted == labels)), 2)


def _relative(fields: np.ndarray) -> np.ndarray:
    """In shares of the largest weight, so that three decimals serve at any scale."""
    return (fields.astype(float) / np.abs(fields).max()).round(3)


def record(
    settings: Record, predicted: np.ndarray, labels: np.ndarray, fields: np.ndarray | None, **measured: Any
) -> Record:
    """`confusion` is over (label, prediction). Images with no prediction are in none of its cells."""
    answered = predicted >= 0
    confusion = np.bincount(CLASSES * labels[answered] + predicted[answered], minlength=CLASSES**2)
    return {
        "format": FORMAT,
        "settings": settings,
        "accuracy": accuracy(predicted, labels),
        "confusion": confusion.reshape(CLASSES, CLASSES).tolist(),
        "fields": None if fields is None else _relative(fields[:MOST_FIELDS]).tolist(),
        **measured,
    }


def write(result: Record, path: Path) -> None:
    with sc.atomic(path) as scratch:
        scratch.write_text(json.dumps(result), encoding="utf-8")


def read(path: Path) -> Record:
    try:
        result = json.loads(path.read_bytes())
    except ValueError:
        result = None
    if not isinstance(result, dict) or result.get("format") != FORMAT:
        raise ValueError(f"{path} is no record in the format {FORMAT!r}; move it away")
    return result
