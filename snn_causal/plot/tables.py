"""Effects as a table to read."""

import pandas as pd
import xarray as xr

from .cells import CELL, TIMES, estimates, per_spike_words, spread, time_text, truth_for
from .styling import LABELS, estimator

COLUMNS = (
    *CELL,
    *(
        "effect on",
        "estimator",
        "estimate",
        "95% interval",
        LABELS["truth"],
        "net spikes",
        "withheld because",
    ),
)


def table(*effects: xr.Dataset, truth: xr.Dataset | None = None) -> pd.DataFrame:
    """Put estimates into a table to read, with numbers as text of three digits.

    Parameters
    ----------
    *effects : xarray.Dataset
        Results of `estimate`.
    truth : xarray.Dataset, optional
        A result of `true_effect` with the same options, for a column of its own.

    Returns
    -------
    pandas.DataFrame
        A row for each neuron and estimator, and for each stimulus, time, horizon and target that applies.
        If an estimate is withheld, a last column says why.

    Examples
    --------
    >>> import snn_causal as sc
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=100)
    >>> rows = sc.plot.table(sc.estimate(trials), sc.estimate(trials, "observed"))
    """
    parts = [_rows(each, truth) for each in estimates(effects)]
    columns = [name for name in COLUMNS if any(name in part for part in parts)]
    rows = pd.concat([part.reindex(columns=columns, fill_value="") for part in parts], ignore_index=True)
    unneeded = [] if rows["withheld because"].any() else ["withheld because"]
    if all(each.attrs.get("outcome", "reward") == "reward" for each in effects) and "net spikes" not in rows:
        unneeded.append("effect on")
    return rows.drop(columns=unneeded)


def _rows(effects: xr.Dataset, truth: xr.Dataset | None) -> pd.DataFrame:
    effects = spread(effects if "neuron" in effects.coords else effects.assign_coords(neuron=0))
    shown = [name for name in ("effect", "ci_low", "ci_high", "net_spikes", "problem") if name in effects]
    found = effects[shown].to_dataframe(dim_order=effects.effect.dims)
    rows = found.index.to_frame(index=False)
    for name in rows.columns.intersection(TIMES):
        rows[name] = [time_text(effects, time) for time in rows[name]]
    rows["effect on"] = effects.attrs.get("outcome", "reward") + per_spike_words(effects)
    rows["estimator"] = LABELS[estimator(effects.attrs)]
    rows["estimate"] = list(map(_brief, found.effect))
    rows["95% interval"] = [
        "none" if pd.isna(low) else f"{_brief(low)} to {_brief(high)}"
        for low, high in zip(found.ci_low, found.ci_high, strict=True)
    ]
    if truth is not None:
        rows[LABELS["truth"]] = list(map(_brief, truth_for(effects, truth).values.ravel()))
    if "net_spikes" in found:
        rows["net spikes"] = list(map(_brief, found.net_spikes))
    rows["withheld because"] = found.problem.to_numpy()
    return rows


def _brief(value: float | None) -> str:
    return "none" if pd.isna(value) else f"{value:#.3g}".rstrip(".").replace("-", "−")
