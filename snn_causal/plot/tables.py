"""Effects as a table to read."""

import pandas as pd
import xarray as xr

from ..support.checks import shown
from .styling import LABELS, estimator


def table(*effects: xr.Dataset, truth: xr.Dataset | None = None) -> pd.DataFrame:
    """Put estimates into a table to read, with numbers as text of three digits.

    Parameters
    ----------
    *effects : xarray.Dataset
        Results of `estimate`.
    truth : xarray.Dataset, optional
        A result of `true_effect`, for a column of its own.

    Returns
    -------
    pandas.DataFrame
        A row for each neuron and estimator. If an estimate is withheld, a last column says why.

    Examples
    --------
    >>> import snn_causal as sc
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=100)
    >>> rows = sc.plot.table(sc.estimate(trials), sc.estimate(trials, "observed"))
    """
    if not effects or not all(isinstance(each, xr.Dataset) and "ci_low" in each for each in effects):
        raise TypeError(f"effects is {shown(effects)}; give one or more results of estimate")
    if truth is not None and not (isinstance(truth, xr.Dataset) and "at_threshold" in truth):
        raise TypeError(f"truth is {shown(truth)}; give the result of true_effect")
    rows = pd.concat([_rows(each, truth) for each in effects], ignore_index=True)
    return rows if rows["withheld because"].any() else rows.drop(columns="withheld because")


def _rows(effects: xr.Dataset, truth: xr.Dataset | None) -> pd.DataFrame:
    effects = effects if "neuron" in effects.dims else effects.expand_dims("neuron")
    found = effects[["effect", "ci_low", "ci_high", "problem"]].to_dataframe()
    rows = found.index.to_frame(index=False)
    rows["estimator"] = LABELS[estimator(effects.attrs)]
    rows["estimate"] = list(map(_brief, found.effect))
    rows["95% interval"] = [
        "none" if pd.isna(low) else f"{_brief(low)} to {_brief(high)}"
        for low, high in zip(found.ci_low, found.ci_high, strict=True)
    ]
    if truth is not None:
        known = dict(zip(truth.neuron.values.ravel(), truth.at_threshold.values.ravel(), strict=True))
        rows[LABELS["truth"]] = [_brief(known.get(neuron)) for neuron in rows.neuron]
    rows["withheld because"] = found.problem.to_numpy()
    return rows


def _brief(value: float | None) -> str:
    return "none" if pd.isna(value) else f"{value:#.3g}".rstrip(".").replace("-", "−")
