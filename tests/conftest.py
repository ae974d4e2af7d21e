import os
import signal
from pathlib import Path

import matplotlib
from hypothesis import settings

os.environ.setdefault("SNN_CAUSAL_CACHE", str(Path(__file__).parents[1] / ".pytest_cache" / "kernels"))
# Some tests press Ctrl-C, which a shell tells its background jobs to ignore.
signal.signal(signal.SIGINT, signal.default_int_handler)
matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
