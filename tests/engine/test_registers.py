import os
import subprocess
import sys

import pytest

SCRIPT = """
import hashlib, sys
from snn_causal.engine import simd
simd.register_bits = lambda: int(sys.argv[1])
import snn_causal as sc
for network, precision in ((sc.presets.recurrent(300), "float32"), (sc.presets.two_neuron(), "float64")):
    trials = sc.simulate(network, 2, 11, precision=precision, threads=1, progress=False)
    assert trials.spikes.any()
    print(hashlib.sha256(trials.drive.values.tobytes()).hexdigest())
"""


@pytest.mark.slow
def test_the_size_of_the_registers_changes_no_bit(tmp_path):
    printed = set()
    for bits in ("128", "256", "512"):
        environment = {**os.environ, "SNN_CAUSAL_CACHE": str(tmp_path / bits)}
        printed.add(subprocess.check_output([sys.executable, "-c", SCRIPT, bits], env=environment))
    assert len(printed) == 1
