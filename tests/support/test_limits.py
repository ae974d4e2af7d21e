"""Limits as Linux's control groups state them, in both of their versions."""

import os

import pytest

from snn_causal.support import limits
from snn_causal.support.checks import require_memory
from snn_causal.support.threads import thread_count

MB = 10**6
LAYOUTS = {  # each allows 2.5 cores, and leaves 300 MB: a limit of 500, less 400 used, of which 200 are cache
    "a container, version 2": {
        "own": "0::/",
        "cpu.max": "250000 100000",
        "memory.max": 500 * MB,
        "memory.current": 400 * MB,
        "memory.stat": f"anon {200 * MB}\nactive_file {50 * MB}\ninactive_file {150 * MB}",
    },
    "a job's step, version 2": {
        "own": "0::/job_7/step_0",
        "job_7/step_0/cpu.max": "max 100000",
        "job_7/step_0/memory.max": "max",
        "job_7/cpu.max": "125000 50000",
        "job_7/memory.max": 500 * MB,
        "job_7/memory.current": 400 * MB,
        "job_7/memory.stat": f"inactive_file {200 * MB}",
    },
    "a container that sees only its own group, version 1": {
        "own": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n0::/",
        "cpu/cpu.cfs_quota_us": 250000,
        "cpu/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": 500 * MB,
        "memory/memory.usage_in_bytes": 400 * MB,
        "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {200 * MB}",
    },
}
UNLIMITED = {
    "own": "4:memory:/\n2:cpu:/",
    "cpu/cpu.cfs_quota_us": -1,
    "cpu/cpu.cfs_period_us": 100000,
    "memory/memory.limit_in_bytes": 9223372036854771712,
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Put this process on 64 cores, under control groups with the given files."""

    def lay_out(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    def forget():
        limits._core_quotas.cache_clear()
        limits._memory_limits.cache_clear()

    monkeypatch.setattr(limits, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    forget()
    yield lay_out
    forget()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_groups_limits_bind(machine, layout):
    machine(LAYOUTS[layout])
    assert thread_count(None) == 3
    require_memory(300 * MB, "this", "take less")
    with pytest.raises(ValueError, match=r"0\.3 GB are free"):
        require_memory(301 * MB, "this", "take less")


@pytest.mark.parametrize("files", [UNLIMITED, {}])
def test_without_limits_the_machine_counts(machine, files):
    machine(files)
    assert thread_count(None) == 64
    require_memory(301 * MB, "this", "take less")
