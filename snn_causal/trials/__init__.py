"""The table where everything meets: building, checking, reading, writing."""

from .building import as_trials, realigned
from .storage import load_dataset, load_trials, save_csv, save_dataset, save_trials

__all__ = ["as_trials", "load_dataset", "load_trials", "realigned", "save_csv", "save_dataset", "save_trials"]
