import runpy
from functools import cache

import pytest

from snn_causal.lessons import NOTEBOOKS


@pytest.fixture(scope="session")
def lesson():
    """The names that a lesson defines at its top level, by the lesson's number."""
    return cache(lambda number: runpy.run_path(str(NOTEBOOKS[number - 1])))
