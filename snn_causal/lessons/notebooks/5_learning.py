# mypy: allow-untyped-defs, allow-untyped-calls
import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="5. Learning")

with app.setup:
    import marimo as mo
    import numpy as np
    import pandas as pd

    import snn_causal as sc
    from snn_causal.lessons.display import View, panels


@app.cell(hide_code=True)
def _():
    mo.md("""
    # Learning

    **Does a neuron that knows its true effect learn better?**

    Four neurons must learn to fire at their target rates, by changing the *weights* of their 20 inputs.
    All they are told is one *cost* a window, which is high when the rates are off. With correlation, they
    share more of their input, and shared input spikes also lower the cost directly, by the *bonus*.

    Two rules strengthen a neuron's active inputs if its spike seems to help: by the **discontinuity**,
    or by the **observed dependence**. **R-STDP**, a classic model of learning in the brain, strengthens
    inputs that came just before a spike whenever things go better than usual.
    """)
    return


@app.function
def train(network, rule):
    """Twelve runs at each of five learning rates. Those of the rate that ended best are kept."""
    rates = network.learning.rates[rule] * np.repeat([0.5, 1, 2, 4, 8], 12)
    curves = sc.learn(network, rule, duration=20, rate=rates, progress=False)
    curves["final"] = curves.reward.sel(time=slice(15, None)).mean("time", skipna=False)
    best = curves.final.groupby(curves.rate).mean(skipna=False).idxmin()
    return curves.isel(run=(curves.rate == best).values)


@app.function
def race(correlation, leak):
    network = sc.presets.poisson(correlation).set({"reward.leak": leak})
    results = [train(network, rule) for rule in ("discontinuity", "observed", "rstdp")]

    left, right = panels(3, 2)
    sc.plot.learning(*results, ax=left)
    left.set_ylim(0, 22)
    left.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    right.hlines(network.reward.constants["target"], np.arange(4) - 0.4, np.arange(4) + 0.4, "black")
    rows = []
    for shift, curves in zip((-0.25, 0, 0.25), results, strict=True):
        reached = curves.firing_rate.sel(time=slice(15, None)).mean(["run", "time"])
        right.bar(curves.neuron + shift, reached, 0.22, color=sc.plot.COLORS[curves.rule], zorder=0)
        error = curves.final.std(ddof=1) / np.sqrt(curves.sizes["run"])
        rows.append(
            {
                "rule": sc.plot.LABELS[curves.rule],
                "cost in the last 5 s": f"{curves.final.mean().item():.2f} ± {error.item():.2f}",
                "best learning rate": curves.rate[0].item(),
            }
        )
    right.set(xticks=range(4), xlabel="neuron (black: its target)", ylabel="spikes a second, last 5 s")
    caption = (
        "Means of 12 runs ± their standard errors. Each rule has the best of five learning rates."
        " The cheapest rates lie a little under the targets, since each spike also adds noise."
    )
    return View(left, pd.DataFrame(rows), caption)


@app.cell
def _():
    task = mo.ui.dictionary(
        {
            "correlation": mo.ui.slider(
                start=0, stop=0.8, step=0.2, value=0, label="Correlation", show_value=True, debounce=True
            ),
            "leak": mo.ui.slider(
                start=0, stop=8, step=4, value=4, label="Bonus", show_value=True, debounce=True
            ),
        }
    )
    mo.hstack(list(task.values()), justify="start", gap=1.5, wrap=True)
    return (task,)


@app.cell
def _(task):
    race(**task.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    Each move of a slider trains 180 networks from scratch, which takes a moment. The cost cannot reach 0,
    since spiking is noisy even at the right rate. With no correlation, nothing is shared, so no bonus.

    As the correlation grows, the back door of lesson 2 opens. A burst of shared input makes a neuron spike
    and lowers the cost, so the rules that only see give the spike credit for it. The discontinuity compares
    windows with nearly the same input, so the burst counts about equally on both sides.

    ## Exercises

    **1.** With no correlation, does the discontinuity rule come out ahead? Explain with lesson 4.

    /// details | Answer
    No, they about tie. With little confounding there is little bias to remove, so nothing is gained by
    keeping only the windows near the threshold. It is like fitting the Markov chain to the fair coin.
    ///

    **2.** Set the correlation to 0.8 and the bonus to 8. Will the observed-dependence rule make the neurons
    fire too much or too little? Predict, then look at the bars, and then set the bonus to 0.

    /// details | Answer
    Too much. Spikes come with shared input, which lowers the cost, so they look more helpful than they
    are. With no bonus that credit goes, and the rates fall back towards their targets.
    ///
    """)
    return


if __name__ == "__main__":
    app.run()
