"""A checkpoint serves only the task and rule that wrote it, and only one run at a time."""

from dataclasses import replace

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


def test_a_reward_that_another_python_compiled_resumes_once_it_is_vouched_for(tmp_path):
    def cost(trace):
        return (trace[:, 0] - 1) ** 2

    def begun(trace):  # the same numbers from other bytecode
        error = trace[:, 0] - 1
        return error**2

    def network(reward):
        return replace(sc.presets.banana(), reward=reward)

    def learn(reward, duration, checkpoint=tmp_path / "state.nc"):
        return sc.learn(network(reward), "observed", duration, rate=1e-5, checkpoint=checkpoint)

    def sweep(reward, correlations):
        axes = {"correlation": correlations}
        return sc.sweep(network(reward), axes, duration=20, truth=False, out=tmp_path / "sweep")

    begun.__name__, begun.__qualname__ = cost.__name__, cost.__qualname__
    learn(begun, 2)
    first = sweep(begun, [0.1])
    cost.fingerprint = "an attribute that means something else"
    with pytest.raises(ValueError, match="differs in its reward") as of_checkpoint:
        learn(cost, 4)
    with pytest.raises(ValueError, match="holds other settings: reward") as of_sweep:
        sweep(cost, [0.1, 0.5])
    (cost.fingerprint,) = {
        str(each.value).split(".fingerprint = ")[1][1:-1] for each in (of_checkpoint, of_sweep)
    }

    xr.testing.assert_equal(learn(cost, 4).weights, learn(cost, 4, checkpoint=None).weights)
    xr.testing.assert_equal(sweep(cost, [0.1, 0.5]).effect.sel(correlation=[0.1]), first.effect)
