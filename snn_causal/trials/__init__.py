"""The table where everything meets: building, checking, reading, writing."""

from .building import as_trials, realigned
from .categories import cluster_codes
from .storage import load_dataset, load_trials, save_csv, save_dataset, save_trials
from .table import stimulus_labels
from .units import in_drive_units

__all__ = [
    "as_trials",
    "cluster_codes",
    "in_drive_units",
    "load_dataset",
    "load_trials",
    "realigned",
    "save_csv",
    "save_dataset",
    "save_trials",
    "stimulus_labels",
]
