# mypy: allow-untyped-defs, allow-untyped-calls
import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="1. A neuron, its drive and its threshold")

with app.setup:
    from functools import cache

    import marimo as mo
    import numpy as np
    import pandas as pd
    from scipy.stats import binomtest

    import snn_causal as sc
    from snn_causal.lessons.display import View, panels


@app.cell(hide_code=True)
def _():
    mo.md("""
    # A neuron, its drive and its threshold

    **When is a spike as good as a coin toss?**

    This simulated neuron adds up noisy input, scaled by its *gain*, in its **potential v** (black). When v
    passes the *threshold* (dotted), the neuron *spikes* and is *reset*. A real potential is in millivolts;
    ours is in units that put the reset at 0 and the threshold at 1. We cut time into *windows* of 20 ms,
    and treat each as a small experiment: it has a spike, or it has none.

    The blue line, **u**, is the potential as it would have gone on had the spike not reset it. It rejoins v
    when the next window begins. The peak of u in a window is that window's **drive**, in the same units.
    So a window has a spike exactly when its drive is above 1. Coloured windows have a drive within the
    *band*: at most that far from the threshold.
    """)
    return


@app.function
@cache
def many_drives(gain):
    """The drives of a million windows."""
    network = sc.presets.two_neuron(weights=gain)
    trials = sc.simulate(network, duration=100, replicates=200, neurons=[0], seed=1, progress=False)
    return trials.drive.values.ravel()


@app.function
def watch(gain, band, start):
    """Show half a second of one neuron, and count the spikes in the band around its threshold."""
    network = sc.presets.two_neuron(weights=gain)
    run = sc.simulate(network, duration=5, seed=1, traces=True, progress=False)
    drives = many_drives(gain)
    stop = start + 0.5

    left, right = panels(2, 1)
    sc.plot.traces(run, start=start, stop=stop, ax=left)
    left.set_ylabel("potential (threshold = 1)")
    heights, edges = np.histogram(drives, np.linspace(0, 3, 61))
    right.stairs(heights / 1000, edges, fill=True, color="0.75")
    for name, low, high, color in (
        ("near miss", 1 - band, 1, "#E69F00"),
        ("marginal spike", 1, 1 + band, "#009E73"),
    ):
        right.axvspan(low, high, color=color, alpha=0.45, linewidth=0, label=name)
        for window, drive in enumerate(run.drive.sel(neuron=0, replicate=0).values):
            begins = window * network.window
            if low < drive <= high and start < begins + network.window / 2 < stop:
                left.axvspan(begins, begins + network.window, color=color, alpha=0.35, linewidth=0)
    right.set(xlabel="drive", ylabel="windows (thousands)")
    right.legend(frameon=False, loc="lower right", bbox_to_anchor=(1.03, 0.94), labelspacing=0.2)

    in_band = drives[abs(drives - 1) < band]
    spikes = int(np.sum(in_band > 1))
    interval = binomtest(spikes, len(in_band)).proportion_ci()
    numbers = {
        "near misses": f"{len(in_band) - spikes:,}",
        "marginal spikes": f"{spikes:,}",
        "spiking share of the band": f"{spikes / len(in_band):.3f}",
        "95% interval": f"{interval.low:.3f} to {interval.high:.3f}",
    }
    caption = (
        f"Left: half a second of one run. Right, and in the table: {len(drives):,} windows from many runs,"
        f" of which {np.mean(drives > 1):.0%} have a spike. A fair coin's share is 0.5."
    )
    return View(left, pd.DataFrame([numbers]), caption, {"Gain": gain, "Band": band, "Time (s)": start})


@app.cell
def _():
    gain = mo.ui.slider(start=6, stop=24, step=2, value=12, label="Gain", show_value=True)
    band = mo.ui.slider(steps=[0.01, 0.02, 0.05, 0.1, 0.2, 0.5], value=0.1, label="Band", show_value=True)
    start = mo.ui.slider(start=0, stop=4.5, step=0.5, value=0, label="Time (s)", show_value=True)
    mo.hstack([gain, band, start], justify="start", gap=1, wrap=True)
    return band, gain, start


@app.cell
def _(band, gain, start):
    watch(gain.value, band.value, start.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    In a **near miss** the drive stopped just short of the threshold. In a **marginal spike** it just got
    over. Narrow the band: the two kinds have ever more nearly the same input, and the share of windows that
    spike nears a half. It stays a little under, since the histogram slopes down across the band.

    So a spike is as good as a coin toss **when the drive is close to the threshold**, where a flicker of
    noise decides. That is very close to a randomised trial, and the neuron runs it for free, again and
    again. The next lesson shows why we need one.

    ## Exercises

    **1.** Set the gain to 8. What share of the windows in the band have a spike when the band is 0.5,
    and when it is 0.01? Which is more like a coin toss, and what does it cost?

    /// details | Answer
    Under a fifth in the wide band, and about half in the narrow one. Most of the wide band was never close to
    spiking. The narrow band is the fair comparison, but it keeps only about one in 60 of those windows, so
    its interval is about ten times as wide. Lesson 4 is about this trade.
    ///

    **2.** An electrode records v, the black line, and not u. Why can't the peak of v serve as the drive?

    /// details | Answer
    The reset cuts it off at the threshold. Every spiking window then looks alike, whether its input was
    barely enough or overwhelming, so we could not pick out the marginal spikes.
    ///
    """)
    return


if __name__ == "__main__":
    app.run()
