"""The cache and the import, each as a fresh process meets them."""

import os
import subprocess
import sys

import pytest

SIMULATE = """
import sys, snn_causal as sc
network = sc.presets.two_neuron(weights=({weight}, 9), correlation={correlation})
print(int(sc.simulate(network, 10).spikes.sum()), "brian2" in sys.modules)
"""


def launch(cache, weight=12, correlation=0.5):
    code = SIMULATE.format(weight=weight, correlation=correlation)
    environment = {**os.environ, "SNN_CAUSAL_CACHE": str(cache)}
    return subprocess.Popen([sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE, text=True)


def output(process):
    text = process.communicate()[0]
    assert process.returncode == 0
    return text.split()


def files(cache):
    return {path: path.stat().st_mtime_ns for path in cache.rglob("*") if path.is_file()}


def test_a_cold_shared_or_damaged_cache_gives_the_same_spikes(tmp_path):
    first, second = map(output, [launch(tmp_path), launch(tmp_path)])
    assert first[0] == second[0]
    built = files(tmp_path)
    assert not list(tmp_path.glob("draft-*"))

    count, loaded_brian2 = output(launch(tmp_path, weight=9, correlation=0))
    assert count != first[0]
    assert loaded_brian2 == "False"
    assert files(tmp_path) == built  # other numbers compiled nothing

    for path in built:
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 0xFF
        path.write_bytes(content)
    assert output(launch(tmp_path))[0] == first[0]


@pytest.mark.slow
def test_an_unwritable_cache_does_no_harm(tmp_path):
    (tmp_path / "file").touch()
    assert output(launch(tmp_path / "file" / "cache"))[0] == output(launch(tmp_path))[0]


def test_imports_are_lazy_and_leave_the_callers_hooks_alone():
    code = """
import signal, sys, threading, snn_causal, snn_causal.cli
assert not {"brian2", "numba", "xarray"} & set(sys.modules)
hooks = signal.getsignal(signal.SIGINT), sys.excepthook
from snn_causal.support.brian import brian2
thread = threading.Thread(target=brian2)
thread.start(), thread.join()
assert "brian2" in sys.modules and hooks == (signal.getsignal(signal.SIGINT), sys.excepthook)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
