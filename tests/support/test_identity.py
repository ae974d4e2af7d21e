"""A reward's fingerprint follows what it computes, and nothing else."""

import functools
import os
import subprocess
import sys
import threading

import pytest

from snn_causal.model.reward import reads
from snn_causal.support.identity import fingerprint, parameters_of

SOURCES = {  # each holds one number that changes the reward
    "constant": "def reward(trace): return trace[:, 0] * {}",
    "lambda": "reward = lambda trace: trace[:, 0] * {}",
    "default": "def reward(trace, k={}): return trace[:, 0] * k",
    "keyword": "def reward(trace, *, k={}): return trace[:, 0] * k",
    "global": "K = {}\ndef reward(trace): return trace[:, 0] * K",
    "closure": "reward = (lambda k: lambda trace: trace[:, 0] * k)({})",
    "array": "U = np.zeros(5000); U[2500] = {}\ndef reward(trace): return trace @ U",
    "helper": "def scale(): return {}\ndef reward(trace): return trace[:, 0] * scale()",
    "nested": "K = {}\ndef reward(trace): return sum(K * row for row in trace.T)",
    "recursive": "def reward(trace, n=1): return reward(trace, n - 1) if n else trace * {}",
    "partial": "import functools\nreward = functools.partial(lambda trace, k: trace * k, k={})",
    "cached": "import functools\n@functools.cache\ndef k(): return {}\ndef reward(trace): return trace * k()",
    "vectorized": "f = np.vectorize(lambda x: x * {})\ndef reward(trace): return f(trace[:, 0])",
    "compiled": "import numba\n@numba.njit\ndef f(x): return x * {}\ndef reward(trace): return f(trace)",
    "object": "class R:\n def __call__(self, trace): return trace * self.k\nreward = R(); reward.k = {}",
    "method": "class R:\n k = {}\n def cost(self, trace): return trace * self.k\nreward = R().cost",
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass P:\n k: int\np = P({})\n"
    "def reward(trace): return trace * p.k",
    "module": "import types\nm = types.ModuleType('mine'); m.K = {}\ndef reward(trace): return trace * m.K",
    "set": "S = {{'a', 'b', 'c', {}}}\nf = np.tanh\ndef reward(trace): return f(trace) * max(map(hash, S))",
    "table": "import pandas\nT = pandas.DataFrame(dict(k=[{}]))\ndef reward(trace): return trace * T.k[0]",
}


def made(source):
    names = {"__name__": "__main__"}
    exec(f"import numpy as np\n{source}", names)
    return names["reward"]


@pytest.mark.parametrize("kind", SOURCES)
def test_another_number_is_another_reward_and_another_line_is_not(kind):
    first, other = (fingerprint(made(SOURCES[kind].format(number))) for number in (2, 3))
    assert first != other
    assert first == fingerprint(made("# moved down\n\n" + SOURCES[kind].format(2)))


def test_other_code_is_another_reward():
    bodies = ["trace + 1", "trace - 1", "np.sin(trace)", "np.cos(trace)"]
    assert len({fingerprint(made(f"reward = lambda trace: {body}")) for body in bodies}) == len(bodies)


def test_another_process_agrees():
    script = f"import runpy; own = runpy.run_path({__file__!r})\n"
    script += "for text in own['SOURCES'].values(): print(own['fingerprint'](own['made'](text.format(2))))"
    environment = {**os.environ, "PYTHONHASHSEED": "123"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.splitlines() == [fingerprint(made(text.format(2))) for text in SOURCES.values()]


def test_what_cannot_be_compared_is_refused():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="can't be compared between runs"):
        fingerprint(lambda trace: lock and trace)


def test_a_reward_may_be_annotated_with_types_that_were_never_imported():
    reward = made("def reward(spikes: Absent) -> Absent:\n    return spikes[..., 0]")
    assert list(parameters_of(reward)) == ["spikes"]
    assert reads(reward) == ("spikes",)
    assert fingerprint(reward) == fingerprint(made("def reward(spikes):\n    return spikes[..., 0]"))


def test_a_wrapper_does_not_inherit_a_fingerprint_that_was_vouched_for():
    def cost(trace):
        return trace[:, 0]

    def scaled(factor):
        return functools.wraps(cost)(lambda trace: factor * cost(trace))

    cost.fingerprint = "cost (0123456789abcdef)"
    assert fingerprint(cost) == cost.fingerprint
    assert len({cost.fingerprint, fingerprint(scaled(2)), fingerprint(scaled(-5))}) == 3
