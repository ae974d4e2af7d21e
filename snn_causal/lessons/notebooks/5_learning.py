# mypy: allow-untyped-defs, allow-untyped-calls
import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="5. Learning")

with app.setup:
    import warnings

    import marimo as mo
    import numpy as np
    import pandas as pd

    import snn_causal as sc
    from snn_causal.lessons.display import Verdict, View, panels


@app.cell(hide_code=True)
def _():
    mo.md("""
    # Learning

    **Does a neuron that knows its true effect learn better?**

    Four neurons must each learn a target *firing rate*, in spikes a second, by changing the *weights* of
    their 20 inputs a small *step* at a time. All they are told is one *cost* a window, in points: the
    opposite of a reward, high when the firing rates are off. With *correlation*, they share more of their
    input. Each shared input spike also lowers the cost directly, by the *bonus*.

    Two rules strengthen a neuron's active inputs if its spike seems to help: by the **discontinuity**,
    or by the **observed dependence**. **R-STDP** (reward-modulated spike-timing-dependent plasticity), a
    classic model of learning in the brain, strengthens inputs that came just before a spike whenever things
    go better than usual. Raise the correlation.
    """)
    return


@app.function
def final_cost(curves):
    """Each run's mean cost over its last 5 s."""
    return curves.reward.sel(time=slice(15, None)).mean("time", skipna=False)


@app.function
def train(network, rule):
    """Find the best of five step sizes on trial runs, and then train 40 fresh runs with it."""
    steps = network.learning.rates[rule] * np.repeat([0.5, 1, 2, 4, 8], 8)
    options = {"bandwidth": 0.3} if rule == "discontinuity" else {}  # by default it would adapt
    with warnings.catch_warnings(action="ignore"):  # too large a step may diverge, and is then not chosen
        tried = sc.learn(network, rule, duration=20, rate=steps, seed=1, progress=False, **options)
    best = final_cost(tried).groupby(tried.rate).mean(skipna=False).idxmin().item()
    return sc.learn(network, rule, duration=20, rate=best, runs=40, seed=2, progress=False, **options)


@app.function
def mean_and_error(values):
    """The mean over runs, and its standard error."""
    return values.mean().item(), values.std(ddof=1).item() / np.sqrt(values.size)


@app.function
def judge_race(discontinuity, observed):
    """Compare the final costs run by run, since the rules' runs have the same noise."""
    gap, error = mean_and_error(final_cost(discontinuity) - final_cost(observed))
    size = f"{abs(gap):.2f} ± {error:.2f} points"
    if abs(gap) < 2 * error:
        return Verdict("Here it is a tie.", f"The discontinuity and observed dependence end {size} apart.")
    if gap < 0:
        detail = f"Its cost ends {size} below that of the observed dependence."
        return Verdict("Here the discontinuity learns better.", detail, "good")
    detail = f"Its cost ends {size} above that of the observed dependence."
    return Verdict("Here the discontinuity learns worse.", detail, "bad")


@app.function
def race(correlation, bonus):
    """Train the same networks by each of the three rules."""
    network = sc.presets.poisson(correlation).set({"reward.leak": bonus})
    results = [train(network, rule) for rule in ("discontinuity", "observed", "rstdp")]

    left, right = panels(3, 2)
    sc.plot.learning(*results, ax=left)
    left.set(ylim=(0, 22), ylabel="cost (points)")
    left.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    right.hlines(network.reward.constants["target"], np.arange(4) - 0.4, np.arange(4) + 0.4, "black")
    rows = []
    for shift, curves in zip((-0.25, 0, 0.25), results, strict=True):
        reached = curves.firing_rate.sel(time=slice(15, None)).mean(["run", "time"])
        right.bar(curves.neuron + shift, reached, 0.22, color=sc.plot.COLORS[curves.rule], zorder=0)
        cost, error = mean_and_error(final_cost(curves))
        rows.append(
            {
                "rule": sc.plot.LABELS[curves.rule],
                "cost in the last 5 s": f"{cost:.2f} ± {error:.2f}",
                "best step size": np.format_float_positional(curves.rate[0].item(), 2, fractional=False),
            }
        )
    right.set(xticks=range(4), ylim=(0, 32), xlabel="neuron (black: its target)")
    right.set_ylabel("final firing rate (spikes/s)")
    caption = (
        "Means of 40 runs ± their standard errors. Each rule has the best of five step sizes, chosen on other"
        " runs. The cheapest firing rates lie under the targets, since each spike also adds noise."
    )
    settings = {"Correlation": correlation, "Bonus": bonus}
    return View(left, pd.DataFrame(rows), caption, settings, judge_race(*results[:2]))


@app.cell
def _():
    correlation = mo.ui.slider(start=0, stop=0.8, step=0.2, value=0, label="Correlation", show_value=True)
    bonus = mo.ui.slider(start=0, stop=8, step=4, value=4, label="Bonus", show_value=True)
    mo.hstack([correlation, bonus], justify="start", gap=1, wrap=True)
    return bonus, correlation


@app.cell
def _(bonus, correlation):
    race(correlation.value, bonus.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    Each move of a slider trains 240 networks from scratch, which takes a moment. The cost cannot reach 0,
    since spiking is noisy even at the right firing rate.

    The back door of lesson 2 needs both sliders. With no correlation no input is shared, so the bonus is
    never paid and its slider changes nothing. With both, a burst of shared input makes a neuron spike and
    lowers the cost, so the rules that only see give the spike credit for it. The discontinuity compares
    windows with nearly the same input, so the burst counts about equally on both sides. (Unlike the bonus
    of lesson 3, this one does not jump at the threshold.)

    So a neuron that knows its true effect learns better **only where seeing misleads it**. Here that takes
    shared input *and* a bonus above 0, which we planted for the purpose. Without either, the observed
    dependence does as well or a little better, since it learns from every window. (The bandwidth is fixed
    here. Left to itself, `sc.learn` lets each neuron widen it while it finds no confounding.)

    ## Exercises

    **1.** With no correlation, does the discontinuity rule come out ahead? Explain with lesson 4.

    /// details | Answer
    No. With little confounding there is little bias to remove, so keeping only the windows near the
    threshold just adds variance. It is like fitting the Markov chain to the fair coin.
    ///

    **2.** Set the correlation to 0.8 and the bonus to 8. Will the observed-dependence rule make the neurons
    fire too much or too little? Predict, then look at the bars. Who wins if you then set the bonus to 0?

    /// details | Answer
    Too much. Spikes come with shared input, which lowers the cost, so they look more helpful than they
    are. With no bonus that false credit goes, the firing rates fall back, and the discontinuity loses its
    lead, although the neurons share as much input as before.
    ///
    """)
    return


if __name__ == "__main__":
    app.run()
