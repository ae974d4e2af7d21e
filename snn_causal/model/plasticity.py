"""What synapses compute at each step and spike, in Brian2's notation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .equations import parse_equations, parse_statements
from .frozen import Description, Table, identifier, mapping
from .units import TIME, as_quantity

_EQUATIONS = ("source", "target", "synapse")
_STATEMENTS = ("on_pre", "on_post", "source_reset", "target_reset", "on_reward")


@dataclass(frozen=True, eq=False)
class Plasticity(Description):
    """Equations and statements that a projection adds to its synapses, and to the neurons at their ends.

    It acts beside the projection's own effect on its target. For a synapse that replaces that effect, as
    short-term depression does, use `Synapse`.

    Parameters
    ----------
    source, target, synapse : str
        Equations for those three.
    on_pre, on_post : str
        Statements to run at each synapse of a neuron that spikes. They may use `weight`, the synapse's
        variables, `name_pre`, `name_post` and the `parameters`.
    source_reset, target_reset : str
        Statements to run in that neuron, after those.
    on_reward : str
        Statements to run at every synapse one step after each spike of the layer `rewarded`, whose
        parameters they read as `name_rewarded`.
    rewarded : str, optional
        That layer's name.
    parameters : mapping
        One value for each constant, and the starting value of each variable (0 if not given).
    frozen : bool
        Whether the statements leave the weights alone. `learn` may then change them.

    Examples
    --------
    >>> hebb = sc.Plasticity(
    ...     source="dx/dt = -x/(20*ms) : 1", source_reset="x += 1", on_post="weight += eta*x_pre",
    ...     parameters={"eta": 0.01},
    ... )
    >>> sc.Projection("input", "cells", 0.1, "delta", plasticity=hebb).name
    'input_to_cells'
    """

    source: str = ""
    target: str = ""
    synapse: str = ""
    on_pre: str = ""
    on_post: str = ""
    source_reset: str = ""
    target_reset: str = ""
    on_reward: str = ""
    rewarded: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    frozen: bool = False

    def __post_init__(self) -> None:
        for name in _EQUATIONS:
            parse_equations(f"plasticity.{name}", getattr(self, name))
        for name in _STATEMENTS:
            parse_statements(f"plasticity.{name}", getattr(self, name))
        if bool(self.on_reward) != bool(self.rewarded):
            raise ValueError("plasticity has only one of on_reward and rewarded; give both or neither")
        if self.frozen and self.synapse:
            raise ValueError("plasticity is frozen, so synapses hold no variables; move them to the target")
        given = mapping("plasticity.parameters", self.parameters).items()
        values = {identifier("plasticity parameter", name): as_quantity(name, v) for name, v in given}
        self._settle(parameters=Table(values))

    def joined(self, other: Plasticity) -> Plasticity:
        """Both plasticities on one projection, this one first.

        Parameters
        ----------
        other : Plasticity
            The second. Its parameters need names of their own.

        Returns
        -------
        Plasticity
            One that has the equations and statements of both.
        """
        if clashes := sorted(self.parameters.keys() & other.parameters.keys()):
            raise ValueError(f"the plasticity's parameter {clashes[0]!r} is also the rule's; rename it")
        texts = {
            name: f"{getattr(self, name)}\n{getattr(other, name)}".strip()
            for name in (*_EQUATIONS, *_STATEMENTS)
        }
        return Plasticity(
            **texts,
            rewarded=self.rewarded or other.rewarded,
            parameters={**self.parameters, **other.parameters},
            frozen=self.frozen and other.frozen,
        )


def eligibility(
    summed: bool = False, tau_timing: Any = "20 ms", tau_eligibility: Any = "25 ms"
) -> Plasticity:
    """The spike-timing eligibility trace of R-STDP (Florian 2007), with amplitudes of 1 and -1.

    With `summed` each target neuron holds the sum over its synapses, which costs far less. The timing
    traces jump after the pairing; at coincident spikes the two jumps would cancel.
    """
    trace = "deligibility/dt = -eligibility/tau_eligibility : Hz"
    held = "eligibility_post" if summed else "eligibility"
    return Plasticity(
        source="dpre_timing/dt = -pre_timing/tau_timing : 1",
        target="dpost_timing/dt = -post_timing/tau_timing : 1" + (f"\n{trace}" if summed else ""),
        synapse="" if summed else trace,
        on_pre=f"{held} += post_timing_post/tau_eligibility",
        on_post=f"{held} += pre_timing_pre/tau_eligibility",
        source_reset="pre_timing += 1",
        target_reset="post_timing -= 1",
        frozen=summed,
        parameters={
            "tau_timing": as_quantity("tau_timing", tau_timing, TIME),
            "tau_eligibility": as_quantity("tau_eligibility", tau_eligibility, TIME),
        },
    )


def at_arrival(rule: Plasticity) -> Plasticity:
    """The `eligibility` for delayed synapses, each of which keeps the timing of its own arrivals.

    `just_arrived` is 1 only in the step of an arrival, whose jump must not yet count in the pairing.
    """
    traces = [f"d{name}/dt = -{name}/tau_timing : 1" for name in ("arrival_timing", "just_arrived")]
    return replace(
        rule,
        source="",
        source_reset="",
        synapse="\n".join([rule.synapse, *traces]),
        on_pre=f"{rule.on_pre}\narrival_timing += 1\njust_arrived = 1",
        on_post="eligibility += (arrival_timing - int(just_arrived >= 1))/tau_eligibility",
    )
