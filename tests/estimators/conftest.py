import numpy as np
import pytest


@pytest.fixture
def design():
    """Makes a drive with threshold 0 and a confounded reward whose jump is 2."""

    def make(windows=4000, seed=0, noise=0.5):
        random = np.random.default_rng(seed)
        drive = random.normal(-0.3, 1, windows)
        return drive, 2.0 * (drive > 0) + drive + 0.3 * drive**2 + random.normal(0, noise, windows), random

    return make
