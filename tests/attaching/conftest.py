import gc

import brian2 as b2
import pytest


@pytest.fixture(autouse=True)
def _numpy_target(monkeypatch):
    """No compiler, steps of 1 ms, and no full garbage collection at the start of each run."""
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")
    monkeypatch.setattr(gc, "collect", lambda: 0)
    dt = b2.defaultclock.dt
    b2.defaultclock.dt = b2.ms
    b2.seed(1)
    yield
    b2.defaultclock.dt = dt


@pytest.fixture
def _quick_compiler(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.cpp.extra_compile_args_gcc", ["-w", "-O0", "-g0", "-std=c++17"])
    monkeypatch.setitem(b2.prefs, "devices.cpp_standalone.extra_make_args_unix", ["-j2"])


@pytest.fixture
def standalone(_quick_compiler, tmp_path):
    """Call it to start a cpp_standalone script. It returns what builds and runs the finished script."""

    def start():
        b2.set_device("cpp_standalone", build_on_run=False)
        b2.device.reinit()
        b2.device.activate(build_on_run=False)
        b2.defaultclock.dt = b2.ms
        return lambda: b2.device.build(directory=str(tmp_path), with_output=False)

    yield start
    b2.device.reinit()
    b2.set_device("runtime")
