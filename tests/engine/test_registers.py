import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = """
import hashlib, sys
from snn_causal.engine import simd
simd.register_bits = lambda: int(sys.argv[1])
import snn_causal as sc
from tests.engine.joined import NETWORKS
for network, precision, replicates in (
    (sc.presets.recurrent(300), "float32", 11),
    (sc.presets.two_neuron(), "float64", 11),
    (NETWORKS["delivered ahead"].set(dt="0.1 ms"), "float32", 1),
    (NETWORKS["varied weights"], "float64", 1),
    (NETWORKS["delayed and plastic"].set(dt="0.1 ms"), "float64", 1),
):
    trials = sc.simulate(network, 0.4, replicates, precision=precision, threads=1, progress=False)
    assert trials.spikes.any()
    print(hashlib.sha256(trials.drive.values.tobytes()).hexdigest())
"""


@pytest.mark.slow
def test_the_size_of_the_registers_changes_no_bit(tmp_path):
    printed = set()
    for bits in ("128", "256", "512"):
        environment = {**os.environ, "SNN_CAUSAL_CACHE": str(tmp_path / bits)}
        printed.add(subprocess.check_output([sys.executable, "-c", SCRIPT, bits], env=environment, cwd=ROOT))
    assert len(printed) == 1
