"""Which versions made a stored point, and whether its numbers still mean what new ones would."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from ..support.provenance import REVISIONS, versions
from .plan import ACTIVITY, LEARNING
from .questions import is_truth


class Origin(NamedTuple):
    """The versions that made one measure at a point. It is `outdated` if its method has since changed."""

    versions: str
    outdated: bool = False


def listed(numbers: Mapping[str, str]) -> str:
    """Versions by package, as results show them: "snn_causal 0.1.0, brian2 2.9.0, ..."."""
    return ", ".join(f"{package} {number}" for package, number in numbers.items())


def present_origin() -> Origin:
    """Of what this process computes."""
    return Origin(listed(json.loads(versions())))


def is_outdated(measure: str, of_preset: bool, automatic: bool, revisions: Mapping[str, int]) -> bool:
    """Whether a measure stored under these `revisions` rests on a method that differs today.

    `automatic` says whether it was learned by the discontinuity rule with no bandwidth given.
    """
    methods = ["simulation of presets" if of_preset else "simulation of other models"]
    if is_truth(measure):
        methods.append("true effects")
    elif measure != ACTIVITY:
        methods.append("learning" if measure == LEARNING else "estimates")
    if automatic:
        methods.append("learning with no bandwidth given")
    return any(revisions.get(method, 1) != REVISIONS[method] for method in methods)


def described(origins: Mapping[str, Origin]) -> str:
    """The versions behind one row of results. Its parts are named only if they differ."""
    different = {origin.versions for origin in origins.values()}
    if len(different) == 1:
        return different.pop()
    return "; ".join(f"{part}: {origin.versions}" for part, origin in origins.items())
