"""Units are converted or refused, whichever library and container they come in."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.trials import in_drive_units
from snn_causal.trials.table import arrays_of

MILLIVOLTS = np.array([-61.0, -43.5, -47.0])


@pytest.fixture(scope="module", params=["brian2", "quantities", "pint", "attribute"])
def quantity(request):
    """Gives values a unit."""
    if request.param == "attribute":
        return lambda values, unit: xr.DataArray(values, attrs={"units": unit})
    library = pytest.importorskip(request.param)
    if request.param == "pint":
        return library.Quantity
    return lambda values, unit: values * getattr(library, unit if hasattr(library, unit) else "volt")


def margins(drive, threshold):
    """Drive less threshold, in mV."""
    trials = sc.as_trials(drive=drive, reward=[1, 2, 3], threshold=threshold)
    assert trials.threshold.units == trials.drive.units
    return (trials.drive - trials.threshold).values[0].T / in_drive_units("x", "1 mV", trials)


def test_a_threshold_is_converted(quantity):
    wanted = pytest.approx(np.array([[-15, 2.5, -1]]))
    assert margins(quantity(MILLIVOLTS, "mV"), quantity(-0.046, "V")) == wanted
    assert margins(quantity(MILLIVOLTS / 1000, "V"), "-46 mV") == wanted
    assert margins(xr.DataArray(1000 * MILLIVOLTS, attrs={"units": "µV"}), quantity(-46.0, "mV")) == wanted


def test_units_inside_containers(quantity):
    cells = [quantity(-61.0, "mV"), None, quantity(-0.047, "V")]
    column = pd.Series(np.fromiter(cells, object))
    thresholds = {"b": quantity(-0.05, "V"), "a": quantity(-46.0, "mV")}
    wanted = pytest.approx(np.array([[-15, np.nan, -1], [-11, np.nan, 3]]), nan_ok=True)
    assert margins({"a": cells, "b": column}, thresholds) == wanted
    assert margins(pd.DataFrame({"a": column, "b": column}), [thresholds["a"], thresholds["b"]]) == wanted
    columns = {"a": quantity(MILLIVOLTS, "mV"), "b": quantity(MILLIVOLTS / 1000, "V")}
    assert margins(columns, thresholds) == pytest.approx(np.array([[-15, 2.5, -1], [-11, 6.5, 3]]))


def test_units_that_do_not_fit_are_refused(quantity):
    drive = quantity(MILLIVOLTS, "mV")
    for given in (
        {"drive": drive, "threshold": -46},
        {"drive": MILLIVOLTS, "threshold": quantity(-46.0, "mV")},
        {"drive": drive, "threshold": quantity(2.0, "ms")},
        {"drive": {"a": drive, "b": MILLIVOLTS}, "threshold": "-46 mV"},
        {"drive": [quantity(-61.0, "mV"), -43.5, -47], "threshold": "-46 mV"},
    ):
        with pytest.raises(ValueError, match="other units"):
            sc.as_trials(**given, reward=[1, 2, 3])
    with pytest.raises(ValueError, match="spikes has the unit"):
        sc.as_trials(drive=drive, reward=[1, 2, 3], threshold=0, spikes=quantity(np.ones(3), "Hz"))


def test_a_bandwidth_is_converted_or_refused(quantity):
    trials = sc.as_trials(drive=["-61 mV", "-43 mV"], reward=["2 Hz", "0.5 kHz"], threshold="-46 mV")
    assert (trials.reward.units, trials.reward.values.tolist()) == ("Hz", [[2, 500]])
    assert in_drive_units("bandwidth", (quantity(0.003, "V"), None), trials) == (3, None)
    assert in_drive_units("bandwidth", quantity(np.array([2, np.inf]), "mV"), trials) == [2, np.inf]
    assert in_drive_units("bandwidth", 3, trials) == 3
    with pytest.raises(ValueError, match=r"bandwidth .* other units than drive \(no unit\)"):
        in_drive_units("bandwidth", quantity(3.0, "mV"))


def test_a_converted_threshold_keeps_its_ties():
    for tenths in range(400, 600):
        assert sc.as_trials(drive=["1 mV"], reward=[1], threshold=f"-0.0{tenths} V").threshold == -tenths / 10


def test_a_threshold_assigned_later_is_converted():
    trials = sc.as_trials(drive=["-61 mV"], reward=[1], threshold=0)
    trials["threshold"] = xr.DataArray([-0.046], dims="neuron", attrs={"units": "volts"})
    assert arrays_of(trials)["threshold"].tolist() == [-46]


def test_an_unknown_librarys_unit_is_refused():
    class Tagged(np.ndarray):
        unit = "mV"

    with pytest.raises(TypeError, match="drive has the unit mV"):
        sc.as_trials(drive=MILLIVOLTS.view(Tagged), reward=[1, 2, 3], threshold=-46)
