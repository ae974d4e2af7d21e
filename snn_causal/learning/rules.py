"""The built-in rules. `learn` takes one of these, its name, or a `Rule` of your own."""

import copy
from collections.abc import Mapping
from typing import Any

from ..support.checks import choice, shown
from ..support.identity import parameters_of
from .perturbation import Perturbation
from .regression import Discontinuity, Observed
from .rstdp import RSTDP
from .rule import Rule

__all__ = ["RSTDP", "Discontinuity", "Observed", "Perturbation"]
BY_NAME: dict[str, type[Rule]] = {
    kind.__name__.lower(): kind for kind in (Discontinuity, Observed, Perturbation, RSTDP)
}


def make_rule(rule: Any, options: Mapping[str, Any]) -> Rule:
    """A rule that this run may change as it likes."""
    if isinstance(rule, Rule):
        if options:
            raise ValueError(
                f"{', '.join(options)} came with a rule that is already made; give them to its class"
            )
        return copy.deepcopy(rule)
    if not (isinstance(rule, str) or (isinstance(rule, type) and issubclass(rule, Rule))):
        raise TypeError(f"rule is {shown(rule)}; give a name or a Rule")
    kind = BY_NAME[choice("rule", rule, BY_NAME)] if isinstance(rule, str) else rule
    for name in options:
        choice(f"{kind.__name__.lower()}: option", name, parameters_of(kind))
    return kind(**options)
