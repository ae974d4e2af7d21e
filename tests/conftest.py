import os
from pathlib import Path

import matplotlib
from hypothesis import settings

os.environ.setdefault("SNN_CAUSAL_CACHE", str(Path(__file__).parents[1] / ".pytest_cache" / "kernels"))
matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
