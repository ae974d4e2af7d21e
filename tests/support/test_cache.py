"""The cache and the import, each as a fresh process meets them."""

import os
import shutil
import subprocess
import sys

import pytest

from snn_causal.engine.fused.compiler.kernel import kernel
from snn_causal.estimators import loops
from snn_causal.support import cache

SIMULATE = """
import sys, snn_causal as sc
network = sc.presets.two_neuron(weights=({weight}, 9), correlation={correlation})
print(int(sc.simulate(network, 10).spikes.sum()), "brian2" in sys.modules)
"""


def launch(folder, weight=12, correlation=0.5):
    code = SIMULATE.format(weight=weight, correlation=correlation)
    environment = {**os.environ, "SNN_CAUSAL_CACHE": str(folder)}
    return subprocess.Popen([sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE, text=True)


def output(process):
    text = process.communicate()[0]
    assert process.returncode == 0
    return text.split()


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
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


WARM_START = """
import sys, numba, numpy as np, snn_causal as sc
trials = sc.simulate(sc.presets.two_neuron(), 100, progress=False)
print(float(sc.estimate(trials).effect[0]), "numba.np.arraymath" in sys.modules)
print(numba.njit(lambda values: np.median(values))(np.arange(5.0)))
"""


@pytest.mark.slow
def test_a_warm_start_loads_no_compiler_and_users_can_still_compile(tmp_path):
    environment = {
        **os.environ,
        "SNN_CAUSAL_CACHE": str(tmp_path / "cache"),
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    command = [sys.executable, "-c", WARM_START]
    cold, warm = (subprocess.check_output(command, env=environment, text=True).split() for _ in range(2))
    assert cold[1:] == ["True", "2.0"]
    assert warm == [cold[0], "False", "2.0"]
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]


@pytest.mark.slow
def test_an_unwritable_cache_does_no_harm(tmp_path):
    (tmp_path / "file").touch()
    assert output(launch(tmp_path / "file" / "cache"))[0] == output(launch(tmp_path))[0]


def test_an_entry_lapses_with_the_source_that_shapes_it_and_no_other(tmp_path, monkeypatch):
    package = shutil.copytree(cache.PACKAGE, tmp_path / "snn_causal", ignore=shutil.ignore_patterns("*.pyc"))
    owners = {"kernel": kernel.__module__, "estimator": loops.__name__}

    def stamps():
        for remembered in (cache._modules, cache._source, cache._source_stamp):
            remembered.cache_clear()
        return {name: cache._source_stamp(module) for name, module in owners.items()}

    def lapsed_by(pattern):
        before = stamps()
        for path in package.glob(pattern):
            path.write_bytes(path.read_bytes() + b"# edited\n")
        return {name for name, stamp in stamps().items() if stamp != before[name]}

    installed = stamps()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(cache, "PACKAGE", package)
            assert stamps() == installed  # neither the place nor the date counts
            assert lapsed_by("**/expressions.py") == lapsed_by("**/philox.py") == {"kernel"}
            assert lapsed_by("estimators/loops.py") == {"estimator"}
            assert lapsed_by("**/numba_internals.py") == {"kernel", "estimator"}
            assert lapsed_by("plot/*.py") == lapsed_by("cli/*.py") == set()
    finally:
        stamps()


def test_entries_unused_for_longest_are_evicted_and_other_files_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("SNN_CAUSAL_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_ENTRIES", 3)

    def use(key, days_ago=0):
        entry = tmp_path / cache.cached(key, launch, lambda folder, name: name)
        if days_ago:
            os.utime(entry, (0, entry.stat().st_mtime - 86400 * days_ago))
        return entry

    others = {tmp_path / "results", tmp_path / ("a" * 32), tmp_path / "draft-paper"}
    for folder in others:
        folder.mkdir()
        os.utime(folder, (0, 0))
    stale, first = use("stale", 31), use("first", 3)
    assert not stale.exists()
    use("second", 2)
    third = use("third", 1)
    use("first")
    fourth = use("fourth")
    assert set(tmp_path.iterdir()) == {first, third, fourth, *others}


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
