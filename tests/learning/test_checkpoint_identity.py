"""A checkpoint serves only the task and rule that wrote it, and only one run at a time."""

import pytest
import xarray as xr

import snn_causal as sc

SCRIPT = """
import threading
import numpy as np
import snn_causal as sc

network = sc.presets.banana()

class Target(sc.Task):
    def __init__(self):
        super().__init__(network)
        self.target, self._power, self.lock = 5, 2, threading.Lock()

    def reward(self, window, rewards):
        return (window.trace[..., network.size - 2] - self.target) ** self._power

class Hebb(sc.Rule):
    def __init__(self):
        self.gains, self.squash = np.ones(5000), lambda x: np.tanh(x)

    def credit(self, window):
        return self.squash(window.advantage) * window.spikes * self.gains[2500]
"""


def learned(script, duration, **options):
    names = {"__name__": "__main__"}
    exec(script, names)
    return sc.learn(names["Target"](), names["Hebb"](), duration, rate=0.01, **options)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("= 5, 2", "= 50, 2", "task's setting target"),
        ("= 5, 2", "= 5, 4", "task's setting _power"),
        ("- self.target", "+ self.target", "task's code"),
        ("* window.spikes", "* window.spiked", "rule's code"),
        ("np.ones(5000)", "1 + np.eye(1, 5000, 2500)[0]", "rule's setting gains"),
        ("np.tanh", "np.sign", "rule's setting squash"),
    ],
)
def test_a_changed_task_or_rule_is_refused(tmp_path, old, new, named):
    path = tmp_path / "state.nc"
    learned(SCRIPT, 0.5, checkpoint=path)
    stored = path.read_bytes()
    with pytest.raises(ValueError, match=f"differs in its {named}"):
        learned(SCRIPT.replace(old, new), 1, checkpoint=path)
    assert path.read_bytes() == stored


def test_the_same_script_resumes_whatever_else_it_did(tmp_path):
    learned(SCRIPT, 0.5, checkpoint=tmp_path / "state.nc")
    resumed = learned(f"# a comment\n{SCRIPT}\nnetwork.json", 1, checkpoint=tmp_path / "state.nc")
    xr.testing.assert_equal(resumed, learned(SCRIPT, 1))


def test_a_second_writer_is_refused(tmp_path):
    path = str(tmp_path / "state.nc")

    class Intruding(sc.Task):
        def show(self, index):
            sc.learn(sc.presets.banana(), duration=1, checkpoint=path)

    with pytest.raises(FileExistsError, match="another run is writing"):
        sc.learn(Intruding(sc.presets.banana()), duration=1, checkpoint=path)
