"""Does `attach` recover a planted effect in four classic networks? Needs a C++ compiler.

Each probe neuron gets rewards of its own, all confounded by the shared stimulus:

    any spike    1 if it spiked in the window. The true effect is 1.
    late spike   its first spike counts only in the window's last quarter. The true effect is the share of
                 near misses that peak there, which a separate monitor measures, and is scaled to 1.

The probes that `attach` trusts are pooled. Usage: python attach_effects.py [MODEL ...]
"""

import sys
import tempfile

import brian2 as b2
import numpy as np
from attach_models import MARGINS, MODELS

import snn_causal as sc

WINDOW, STEPS, PROBES = 0.02, 200, 1000
SECONDS = {"balanced": 30, "brunel": 10, "white_noise": 20, "adaptive": 20}


def peak_monitor(neurons, probes, margin):
    """The height and step of each probe's real peak in each window: the truth where it did not spike."""
    names = [name for name in ("v", "vt") if name in neurons.variables]
    tracker = b2.NeuronGroup(
        len(probes),
        "\n".join(f"{name} : volt (linked)" for name in names)
        + "\nable : boolean (linked)\nbest : volt\nplace : integer",
        events={"close": f"t_in_timesteps % {STEPS} == {STEPS - 1}"},
    )
    for name, source in [*zip(names, names, strict=True), ("able", "not_refractory")]:
        setattr(tracker, name, b2.linked_var(neurons, source, index=probes))
    tracker.best = -b2.volt
    tracker.run_regularly(
        f"""better = int(able and {margin} > best)
        place += better * (t_in_timesteps % {STEPS} - place)
        best += better * ({margin} - best)""",
        when="before_thresholds",
    )
    tracker.run_on_event("close", "best = -volt")
    return tracker, b2.EventMonitor(tracker, "close", ["best", "place"], record=False)


def record(name, folder):
    """Trials, the stimulus, each probe's first spike step in each window, and its real peaks."""
    b2.set_device("cpp_standalone", directory=folder)
    b2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
    b2.seed(1)
    windows = round(SECONDS[name] / WINDOW)
    stimulus = np.random.default_rng(2).standard_normal(windows)
    neurons, others = MODELS[name](b2.TimedArray(stimulus, dt=WINDOW * b2.second))
    probes = np.linspace(0, len(neurons) - 1, PROBES).astype(int)
    recorder, spikes = sc.attach(neurons, WINDOW, probes), b2.SpikeMonitor(neurons)
    tracker, peaks = peak_monitor(neurons, probes, MARGINS[name])
    b2.Network(neurons, others, recorder, spikes, tracker, peaks).run(SECONDS[name] * b2.second, namespace={})
    first = np.full((windows, len(neurons)), STEPS, np.int16)
    window, step = np.divmod(np.rint(spikes.t / neurons.clock.dt).astype(int), STEPS)
    np.minimum.at(first, (window, spikes.i[:]), step)
    shape = (windows, PROBES)
    found = (
        recorder.trials(),
        stimulus,
        first[:, probes],
        *(np.reshape(a[:], shape) for a in (peaks.best_, peaks.place)),
    )
    b2.device.reinit()
    return found


def report(name, trials, stimulus, first, best, place):
    drive, spiked = trials.drive.values[0], first < STEPS
    trusted = trials.drive_problem.values == ""
    print(
        f"{name}: {spiked.mean():.0%} of windows spike, {((drive > 0) != spiked).sum()} of {drive.size:,}"
        f" misjudged; {trusted.mean():.1%} of probes trusted; echo median {np.median(trials.echo):.4f},"
        f" max {trials.echo.max():.3f}"
    )
    confound = 0.5 * stimulus[:, None] + 0.2 * np.random.default_rng(3).standard_normal(drive.shape)

    def pooled(effect, probes, **options):
        table = sc.as_trials(
            drive=drive.T[probes, :, None], reward=(effect + confound).T[probes], threshold=0
        )
        return sc.estimate(table, **options).isel(neuron=0)

    for label, probes in (("trusted", trusted), ("refused", ~trusted)):
        if probes.sum() < 20:
            continue
        plain, late = pooled(spiked, probes), pooled(spiked & (first >= 0.75 * STEPS), probes)
        near = ~spiked & probes & (best > -float(pooled(spiked, probes, check=False).bandwidth_below) / 2)
        share = np.polyfit(best[near], place[near] >= 0.75 * STEPS, 1)[1]
        width = np.quantile(np.abs(drive[np.isfinite(drive)]), 0.03)
        pile = ((drive > 0) & (drive < width) & probes).sum() / (
            (drive <= 0) & (drive > -width) & probes
        ).sum()
        print(
            f"  {label}: any spike {plain.effect:.3f} ± {plain.se:.3f}, late spike {late.effect / share:.3f}"
            f" ± {late.se / share:.3f}, observed {pooled(spiked, probes, method='observed').effect:.2f},"
            f" density above/below {pile:.2f} {plain.problem.item()}",
            flush=True,
        )


if __name__ == "__main__":
    for model in sys.argv[1:] or MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            report(model, *record(model, scratch))
