"""Results made by hand, in which every cell has a number of its own."""

import numpy as np
import xarray as xr


def estimated(attrs=None, **labels):
    """Effects 1, 2, 3, ... over these dimensions, each with an interval of ± 0.5."""
    shape = [len(each) for each in labels.values()]
    effect = xr.DataArray(1.0 + np.arange(np.prod(shape)).reshape(shape), labels, list(labels))
    variables = {"effect": effect, "ci_low": effect - 0.5, "ci_high": effect + 0.5}
    variables["problem"] = xr.full_like(effect, "", object)
    return xr.Dataset(variables, attrs={"window": 0.02, **(attrs or {})})


def truth_of(effects):
    """Minus the effects, with every dimension in the other order so that only labels can pair them."""
    backwards = dict.fromkeys(effects.dims, slice(None, None, -1))
    return xr.Dataset({"at_threshold": -effects.effect.T.isel(backwards)}, attrs=effects.attrs)


def withheld(effects, **labels):
    effects = effects.copy(deep=True)
    for name in ("effect", "ci_low", "ci_high"):
        effects[name].loc[labels] = np.nan
    return effects


def line(ax, label):
    return next(each for each in ax.lines if each.get_label() == label)
