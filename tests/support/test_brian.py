"""Each use that `support/brian.py` makes of Brian2's private parts, on objects made in plain Brian2."""

import gc

import brian2 as b2
import numpy as np
import pytest
from brian2 import ms

from snn_causal.support import brian

LEAKY = "dv/dt = (1.5 - v) / (10*ms) : 1"


@pytest.fixture
def options():
    """What makes an object run on NumPy, at 1 ms, apart from other tests' objects."""
    with brian.runtime() as code_class:
        yield {"clock": b2.Clock(ms), "codeobj_class": code_class, "namespace": {}}


@pytest.fixture
def neurons(options):
    def make(size=6, model=LEAKY, **changed):
        spiking = {"threshold": "v > 1", "reset": "v = 0", "method": "euler"}
        return brian.never_run(b2.NeuronGroup, size, model, **(spiking | options | changed))

    return make


@pytest.fixture
def synapses(neurons, options):
    """Synapses 3 → 5 and 2 → 4, made between subgroups, of a group in which v is ten times the index."""
    group = neurons(model="v : 1\nlevel : 1 (shared)")
    group.v = 10.0 * np.arange(6)
    made = brian.never_run(b2.Synapses, group[2:4], group[4:], "w : 1", on_pre="v += w", **options)
    made.connect(i=[1, 0], j=[1, 0])
    made.w = [0.5, 0.25]
    yield made  # noqa: PT022 (synapses hold their group weakly, so this frame must live on)


def network_of(*objects):
    for item in objects:
        item._network = None  # takes back the mark of `never_run`
    return b2.Network(*objects)


def test_the_runtime_gives_back_the_callers_device():
    b2.set_device("cpp_standalone", build_on_run=False)
    try:
        chosen = b2.get_device()
        with brian.runtime() as code_class:
            assert b2.get_device() is b2.all_devices["runtime"]
            assert code_class.class_name == "numpy"
        assert b2.get_device() is chosen
    finally:
        b2.set_device("runtime")


def test_the_cause_is_found_inside_brians_wrapping(neurons):
    with pytest.raises(b2.BrianObjectException) as raised:
        network_of(neurons(model="dv/dt = -v / missing : 1")).run(ms)
    assert "missing" not in raised.value.args[0]
    assert "missing" in brian.cause(raised.value)
    assert "\n" not in brian.cause(raised.value)


def test_units_and_constants_have_their_si_values():
    values = brian.named_values()
    assert [values[name] for name in ("ms", "nS", "pi", "inf")] == pytest.approx([1e-3, 1e-9, np.pi, np.inf])


def test_brian_warns_of_an_unused_object_but_not_of_one_that_is_never_to_run(options):
    def warnings_after(make):
        gc.collect()
        with b2.utils.logger.catch_logs() as logs:
            make(b2.NeuronGroup, 1, "v : 1", **options)
            gc.collect()
        return [name for _, name, _ in logs]

    assert warnings_after(lambda kind, *given, **named: kind(*given, **named)) != []
    assert warnings_after(brian.never_run) == []


@pytest.mark.parametrize(
    "fault",
    [{"model": "dv/dt = -v : 1"}, {"threshold": "v > 1*mV"}, {"reset": "v = 1*mV"}],
    ids=lambda fault: next(iter(fault)),
)
def test_wrong_units_are_found_without_running(neurons, fault):
    with pytest.raises(b2.DimensionMismatchError):
        brian.check_without_running(neurons(**fault))


def test_abstract_code_is_python_that_takes_one_step(neurons):
    group = neurons(model="dv/dt = push / (10*ms) : 1\npush = 3 - v : 1 (constant over dt)")
    brian.check_without_running(group)
    values = {"v": 1.0, "dt": 1e-3, "ms": 1e-3}
    exec(brian.code_of(group, "subexpression_updater"), values)
    exec(brian.code_of(group, "state_updater"), values)
    assert (values["push"], values["v"]) == pytest.approx((2, 1.2))
    assert brian.code_of(neurons(), "subexpression_updater") == ""


def test_a_snapshot_restores_variables_and_spikes_in_flight_but_not_the_time(neurons, options):
    source, target = neurons(1), neurons(1, "v : 1")
    source.v = 2
    delayed = b2.Synapses(source, target, on_pre="v += 0.5", delay=3 * ms, **options)
    delayed.connect()
    network = network_of(source, target, delayed)
    network.run(2 * ms)
    states, potential = brian.snapshot(network), source.v[0]
    network.run(3 * ms)
    brian.restore(states)
    assert (source.v[0], target.v[0]) == (potential, 0)
    assert float(network.t) == pytest.approx(0.005)
    network.run(3 * ms)
    assert target.v[0] == 0.5


def test_brians_store_covers_a_stored_object(options):
    class Counter(b2.BrianObject, brian.Stored):
        def __init__(self):
            super().__init__(clock=options["clock"])
            self.variables = b2.core.variables.Variables(self)
            self.variables.add_array("count", size=2, values=[1, 2])

    counter = Counter()
    network = b2.Network(counter)
    network.run(ms)
    network.store()
    counter.variables["count"].set_value(7)
    network.restore()
    assert counter.variables["count"].get_value().tolist() == [1, 2]


def test_an_object_finds_the_others_of_its_network(neurons):
    first, second, stranger = neurons(), neurons(), neurons()
    networks = network_of(stranger), network_of(first, second)
    assert brian.fellow_objects(first) == networks[1].sorted_objects
    assert second.thresholder["spike"] in brian.fellow_objects(first)


def test_subgroups_and_weak_proxies_lead_to_the_group_itself(neurons, options):
    group = neurons()
    joined = brian.never_run(b2.Synapses, group, group[1:3], **options)
    for view in (group, group[2:], group[2:][1:], joined.source, joined.target):
        assert brian.whole_group(view) is group


def test_a_subgroups_names_mean_what_brian_takes_them_to(neurons):
    group = neurons()
    part, indices = group[2:5], np.arange(2, 5)
    meanings = brian.subgroup_names(2, 5)
    for name in ("i", "N", "_offset"):
        assert np.all(eval(meanings[name], {"i": indices}) == np.asarray(part.state(name)))
    assert part.variables["i"].identifiers == {"_source_i", "_offset"}
    assert part.variables["_source_i"] is group.variables[meanings["_source_i"]]


def test_synapses_index_their_neurons_variables(synapses):
    assert (synapses.variables.indices["v_pre"], synapses.variables.indices["v_post"]) == (
        brian.PRE,
        brian.POST,
    )


def test_synapses_ends_count_in_the_whole_group(synapses):
    assert [end.tolist() for end in brian.synapse_ends(synapses)] == [[3, 2], [5, 4]]


@pytest.mark.parametrize(
    ("name", "expected"), [("w", [0.5, 0.25]), ("v_pre", [30, 20]), ("v_post", [50, 40]), ("level_post", 0)]
)
def test_positions_spread_a_variable_over_synapses(synapses, name, expected):
    assert synapses.variables[name].get_value()[brian.positions(synapses, name)].tolist() == expected


def test_linked_variables_are_named_and_followed(neurons):
    source, reader = neurons(), neurons(2, f"{LEAKY}\nheard : 1 (linked)")
    reader.heard = b2.linked_var(source, "v", index=np.array([4, 1]))
    assert (brian.linked_names(reader), brian.linked_names(source)) == (["heard"], [])
    assert brian.positions(reader, "heard").tolist() == [4, 1]


def test_an_event_list_holds_the_neurons_and_then_their_count(neurons):
    group = neurons()
    group.v = [0, 2, 0, 0, 2, 0]
    listed, seen = brian.event_list(group, "spike").get_value(), []
    reading = b2.NetworkOperation(lambda: seen.extend(listed[: listed[-1]]), clock=group.clock, when="end")
    network_of(group, reading).run(ms)
    assert seen == [1, 4]


def test_a_regular_clock_ticks_at_its_dt():
    assert brian.is_regular(b2.Clock(2 * ms))
    assert brian.ticks(b2.Clock(2 * ms)).tolist() == [0.002]


def test_the_clock_of_run_at_ticks_at_its_times(neurons):
    group = neurons()
    operation = group.run_at("v = 0", [3, 8] * ms)
    network_of(group).run(ms)
    assert not brian.is_regular(operation.clock)
    assert brian.ticks(operation.clock) == pytest.approx([0.003, 0.008])
