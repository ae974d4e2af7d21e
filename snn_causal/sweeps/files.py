"""Sweep files: TOML with the same fields as `sweep`."""

from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any

from pydantic import Field

from ..model import presets
from ..model.files import Section, flattened, located, read_toml
from .plan import Plan
from .request import make_plan
from .running import sweep


class _Sweep(Section):
    version: int = 1
    model: str = ""
    grid: dict[str, Any]
    together: Any = ()
    duration: Any = None
    replicates: Any = None
    seed: Any = None
    engine: str = ""
    settings: dict[str, Any] = Field(default_factory=dict)
    estimate: dict[str, Any] = Field(default_factory=dict)
    learn: dict[str, Any] = Field(default_factory=dict)
    pool: bool = True
    truth: bool = True
    neurons: Any = None
    precision: str = ""


def load_plan(path: Path) -> Plan:
    """Nothing in the file is run. A model file is found from the sweep file's folder."""
    with located(path):
        try:
            form = read_toml(path, _Sweep)
        except ValueError as error:
            bracket = "Expected '=' after a key" in str(error)
            raise ValueError(
                f'{error}; write each line as KEY = VALUE, and quote a key like "weights[0]"'
                if bracket
                else error
            ) from None
        if form.version != 1:
            raise ValueError(f"version is {form.version}; this release reads version 1")
        given: dict[str, Any] = form.given("version") | {
            "grid": _axes(form.grid),
            "settings": flattened(form.settings),
        }
        if "model" in given:
            given["model"] = _beside(path, form.model)
        if "model" in given["grid"]:
            given["grid"]["model"] = _beside(path, given["grid"]["model"])
        usual = signature(sweep).parameters
        return make_plan(
            **{name: given.get(name, usual[name].default) for name in signature(make_plan).parameters}
        )


def _beside(path: Path, model: Any) -> Any:
    """A model, or a list or table of them, with files found from the folder of `path`."""
    if isinstance(model, list):
        return [_beside(path, each) for each in model]
    if isinstance(model, dict):
        return {label: _beside(path, each) for label, each in model.items()}
    is_file = isinstance(model, str) and model not in presets.__all__ and Path(model).suffix
    return path.parent / model if is_file else model


def _axes(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `a.b = [...]` as a table in a table. A range is a table too, but holds single values."""
    axes: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict) and value and all(isinstance(v, list | dict) for v in value.values()):
            axes |= _axes(value, f"{prefix}{key}.")
        else:
            axes[prefix + key] = value
    return axes
