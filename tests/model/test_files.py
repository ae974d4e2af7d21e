import pytest

import snn_causal as sc

MODEL = """
window = "10 ms"
reward = "trace[2:] @ U + stimulus"
constants = {U = [1, -1]}

[neurons.leaky]
equations = "dv/dt = (mu - v)/tau + sigma*xi/sqrt(tau) : volt (unless refractory)"
threshold = "v > 20*mV"
reset = "v = 10*mV"
refractory = "2 ms"
parameters = {mu = "18 mV", tau = "20 ms", sigma = "4 mV"}

[layers.first]
size = 2
correlation = [[1, 0.5], [0.5, 1]]
parameters = {weights = [12, 9]}

[layers.second]
size = 2
neuron = "leaky"

[projections.forward]
source = "first"
target = "second"
kind = "delta"
weights = "2 mV"

[stimulus.values]
second.mu = ["15 mV", "19 mV"]
"""


def load(tmp_path, text):
    path = tmp_path / "model.toml"
    path.write_bytes(text.encode())
    return sc.load_network(path)


def test_a_file_gives_the_network_that_python_gives(tmp_path):
    neuron = sc.Neuron(
        "dv/dt = (mu - v)/tau + sigma*xi/sqrt(tau) : volt (unless refractory)",
        "v > 20*mV",
        "v = 10*mV",
        0.002,
        {"mu": "18 mV", "tau": "20 ms", "sigma": "4 mV"},
    )
    expected = sc.Network(
        [sc.Layer("first", 2, sc.lif(), {"w": [12, 9]}, [[1, 0.5], [0.5, 1]]), sc.Layer("second", 2, neuron)],
        sc.Expression("trace[2:] @ U + stimulus", U=[1, -1]),
        [sc.Projection("first", "second", "2 mV", "delta", name="forward")],
        stimulus=sc.Stimulus({"second.mu": ["15 mV", "19 mV"]}),
        window=0.01,
        name="model",
    )
    assert load(tmp_path, MODEL) == expected
    assert load(tmp_path, "\ufeff" + MODEL.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("window =", "windwo =", "key 'windwo' is unknown; did you mean 'window'"),
        ("size = 2\nneuron", "Size = 2\nneuron", "layers.second key 'Size' is unknown; did you mean 'size'"),
        ("size = 2\nneuron", "neuron", "layers.second.size is missing"),
        ("size = 2\nneuron", 'size = "two"\nneuron', "layers.second.size is 'two'"),
        ("weights = [12", "wieghts = [12", "first: parameter 'wieghts' is unknown; did you mean 'weights'"),
        ('"10 ms"', '"10 mV"', "window is '10 mV', which has the wrong unit"),
        ('"2 mV"', "2", "forward.weights is 2, which has the wrong unit; give it in volt"),
        ("[[1, 0.5], [0.5, 1]]", "[[1, 1.5], [1.5, 1]]", "first.correlation has the eigenvalue -0.5"),
        ('source = "first"', 'source = "frist"', "forward.source 'frist' is unknown"),
        ("window =", "version = 2\nwindow =", "version is 2"),
        ("[layers.first]", "[layers.first", r"line \d+"),
        ("[1, -1]", "[" * 5000 + "]" * 5000, "nest|nested"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_name_their_place(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=f"model.toml: .*({message})") as error:
        load(tmp_path, MODEL.replace(old, new))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("place", ["trace[2:] @ U", "(mu - v)", "20*mV", "10*mV", "2 mV", "volt", "2 ms"])
@pytest.mark.parametrize(
    "code",
    ["__import__('os').mkdir('ran')", "open('ran', 'w')", "(1).real", "[x for x in U]", "(lambda: 1)()"],
)
def test_code_is_refused_and_not_run(tmp_path, monkeypatch, place, code):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"model\.toml: (reward|neurons\.leaky|forward)"):
        load(tmp_path, MODEL.replace(place, code))
    assert not (tmp_path / "ran").exists()
