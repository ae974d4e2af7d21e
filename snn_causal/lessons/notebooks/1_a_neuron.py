# mypy: allow-untyped-defs, allow-untyped-calls
import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="1. A neuron, its drive and its threshold")

with app.setup:
    import marimo as mo
    import numpy as np
    import pandas as pd

    import snn_causal as sc
    from snn_causal.lessons.display import View, panels


@app.cell(hide_code=True)
def _():
    mo.md("""
    # A neuron, its drive and its threshold

    **When is a spike as good as a coin toss?**

    This simulated neuron adds up noisy input in its *potential* (black). When the potential passes the
    *threshold* of 1 (dotted), the neuron *spikes* and starts again from 0. We cut time into *windows*
    of 20 ms, and treat each as a small experiment: it has a spike, or it has none.

    The blue line shows how far the potential would have gone had the spike not reset it. Its peak in a
    window is that window's **drive**. So a window has a spike exactly when its drive is above 1.
    The *gain* scales the input. Coloured windows have a drive within the *band* around the threshold.
    """)
    return


@app.function
def watch(gain, band, start):
    network = sc.presets.two_neuron(weights=gain)
    run = sc.simulate(network, duration=5, seed=1, traces=True, progress=False)
    trials = sc.simulate(network, duration=100, seed=1, progress=False).sel(neuron=0, replicate=0)
    drive, spiked = trials.drive.values, trials.spikes.values > 0
    near = abs(drive - 1) < band
    kinds = {"near miss": (near & ~spiked, "#E69F00"), "marginal spike": (near & spiked, "#009E73")}

    left, right = panels(2, 1)
    sc.plot.traces(run, start=start, stop=start + 0.5, ax=left)
    right.stairs(*np.histogram(drive, np.linspace(0, 2.5, 51)), fill=True, color="0.75")
    for (name, (chosen, color)), edge in zip(kinds.items(), (1 - band, 1 + band), strict=True):
        right.axvspan(1, edge, color=color, alpha=0.45, linewidth=0, label=name)
        for begins in np.flatnonzero(chosen) * network.window:
            if start <= begins + network.window / 2 < start + 0.5:
                left.axvspan(begins, begins + network.window, color=color, alpha=0.35, linewidth=0)
    right.set(xlabel="drive", ylabel="windows")
    right.legend(frameon=False, loc="lower right", bbox_to_anchor=(1.03, 0.96), labelspacing=0.2)
    numbers = {
        "windows": len(drive),
        "with a spike": spiked.sum(),
        "near misses": (near & ~spiked).sum(),
        "marginal spikes": (near & spiked).sum(),
        "spiking share of the band": spiked[near].mean(),
    }
    caption = f"Left: half a second, from {start:g} s. Right, and in the table: all windows of a 100 s run."
    return View(left, pd.DataFrame([numbers]), caption)


@app.cell
def _():
    neuron = mo.ui.dictionary(
        {
            "gain": mo.ui.slider(start=6, stop=24, step=2, value=12, label="Gain", show_value=True),
            "band": mo.ui.slider(
                steps=[0.01, 0.02, 0.05, 0.1, 0.2, 0.5], value=0.1, label="Band", show_value=True
            ),
            "start": mo.ui.slider(start=0, stop=4.5, step=0.5, value=0, label="Time (s)", show_value=True),
        }
    )
    mo.hstack(list(neuron.values()), justify="start", gap=1.5, wrap=True)
    return (neuron,)


@app.cell
def _(neuron):
    watch(**neuron.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    Look at the windows whose drive lies within a narrow *band* around the threshold. In a **near miss**
    the drive stopped just short. In a **marginal spike** it just got over. The two kinds had almost
    the same input, and a flicker of noise decided between them.

    That is very close to a randomised trial, and the neuron runs it for free, many times a second.
    The next lesson shows why we need one.

    ## Exercises

    **1.** Set the gain to 8. What share of the windows in the band have a spike when the band is 0.5,
    and when it is 0.05? Which is more like a coin toss, and what does it cost?

    /// details | Answer
    About a fifth in the wide band, and about half in the narrow one. In a wide band most windows were
    never close to spiking. The narrow band is the fair comparison, but it keeps only about a tenth as
    many windows. Lesson 4 is about this trade.
    ///

    **2.** An electrode records the black line, not the blue one. Why can't the peak of the black line
    serve as the drive?

    /// details | Answer
    The reset cuts it off at the threshold. Every spiking window then looks alike, whether its input was
    barely enough or overwhelming, so we could not pick out the marginal spikes.
    ///
    """)
    return


if __name__ == "__main__":
    app.run()
