"""A real Dask scheduler with two worker processes, on loopback."""

import os
import signal
import subprocess
import sys
import threading

import pytest
import xarray as xr
from distributed import Client, LocalCluster

import snn_causal as sc

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("small_tasks")]
GRID = {
    "correlation": [0.0, 0.4, 0.8],
    "window": ["20 ms", "50 ms"],
    "weights[0]": [0, 8, 12],
    "order": [0, 1],
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(folder)}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster, Client(cluster) as client:
        assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
        yield client


def test_the_cluster_gives_this_processs_numbers(client, tmp_path, computed):
    sc.sweep("two_neuron", {**GRID, "correlation": [0.4]}, 30, 2, 1, client=client, out=tmp_path)
    remote = sc.sweep("two_neuron", GRID, 30, 2, 1, client=client, out=tmp_path)
    assert not computed
    xr.testing.assert_identical(remote, sc.sweep("two_neuron", GRID, 30, 2, 1))


def test_the_cluster_learns_as_this_process_does(client):
    request = {"model": "banana", "grid": {"rate": [10, 30, 100]}, "duration": 5, "learn": {}}
    xr.testing.assert_identical(sc.sweep(**request, client=client), sc.sweep(**request))


def test_a_killed_worker_loses_nothing(client, tmp_path):
    driver, mark = os.getpid(), tmp_path / "killed"

    def fatal_once(trace):
        if os.getpid() != driver and len(os.listdir(tmp_path / "out")) and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return trace[:, 0] ** 2 - trace[:, 1]

    (tmp_path / "out").mkdir()
    network = sc.presets.two_neuron(reward=fatal_once)
    remote = sc.sweep(network, GRID, 200, client=client, out=tmp_path / "out")
    assert mark.exists()
    xr.testing.assert_equal(remote, sc.sweep(network, GRID, 200))


def test_the_command_reaches_a_scheduler(client, tmp_path):
    (tmp_path / "sweep.toml").write_text("duration = 30\n[grid]\ncorrelation = [0.1, 0.7]")
    command = [sys.executable, "-m", "snn_causal", "sweep", "sweep.toml", "--out", "out"]
    before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    subprocess.run([*command, "--scheduler", client.scheduler.address], cwd=tmp_path, check=True)
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before
    expected = sc.sweep(grid={"correlation": [0.1, 0.7]}, duration=30)
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "out" / "results.nc"), expected)


def test_a_lost_scheduler_is_a_plain_error():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster, timeout=2) as client:
        threading.Timer(2, cluster.close).start()
        with pytest.raises(ConnectionError, match="went away"):
            sc.sweep(client=client)
