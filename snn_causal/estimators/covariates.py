"""Covariates."""

import numpy as np
from .runs import Runs


class Covariates:
    def __init__(self, runs: Runs) -> None:
        self.runs = runs

    def of(self, run: int, neuron: int, windows: np.ndarray) -> tuple[np.ndarray, int]:
        if "covariates" in self.runs.arrays:
            return self.runs.arrays["covariates"][run, windows].T.astype(np.float64), 0
        return self.runs.previous_reward[run, windows][None], 1
