# mypy: allow-untyped-defs, allow-untyped-calls
import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="3. The discontinuity")

with app.setup:
    from functools import cache

    import marimo as mo
    import numpy as np
    import pandas as pd

    import snn_causal as sc
    from snn_causal.lessons.display import Verdict, View, panels


@app.cell(hide_code=True)
def _():
    mo.md("""
    # The discontinuity

    **Can a neuron find its true effect by seeing alone?**

    Here is the harmful neuron 1 again, at a correlation of 0.9. Reward changes smoothly with its drive,
    except at the threshold, where only one thing changes: it spikes. So the **jump** is the spike's effect.
    We fit each side within a *bandwidth* of the threshold (the band of lesson 1, shaded), by a constant
    (*order* 0), a line (1) or a parabola (2).
    """)
    return


@app.function
@cache
def record(weights=(12, 10), correlation=0.9):
    """The windows of the two neurons, and the true effect of neuron 1."""
    network = sc.presets.two_neuron(weights, correlation, reward="2*trace[0] - trace[1]", goal="maximize")
    run = {"duration": 40, "replicates": 64, "progress": False}
    return sc.simulate(network, **run), sc.true_effect(network, neurons=[1], **run)


@app.function
def windows_of(trials):
    """A row for each recorded window, with neuron 1's drive and the reward."""
    columns = {"drive": trials.drive.sel(neuron=1).values.ravel(), "reward": trials.reward.values.ravel()}
    return pd.DataFrame(columns, dtype=float).dropna()


@app.function
def draw_jump(ax, windows, bandwidth, order):
    """Draw reward against drive, and the fit on each side. The dots and axes are the same for every fit."""
    bins = windows.groupby(pd.cut(windows.drive, np.linspace(0, 2, 51)), observed=True)
    dots = bins.mean()[bins.size() >= 50]  # the mean of a few windows is mostly noise
    ax.plot(dots.drive, dots.reward, "o", color="0.45", markersize=3)
    color = sc.plot.COLORS["discontinuity"]
    for low, high in ((1 - bandwidth, 1), (1, 1 + bandwidth)):
        side = windows[windows.drive.between(low, high, inclusive="right")]
        weight = 1 - abs(side.drive - 1) / bandwidth  # nearer windows count for more
        curve = np.polynomial.Polynomial.fit(side.drive, side.reward, order, w=np.sqrt(weight.clip(0)))
        ax.plot(*curve.linspace(domain=[low, high]), color=color, linewidth=2)
    ax.axvspan(1 - bandwidth, 1 + bandwidth, color=color, alpha=0.12, linewidth=0)
    ax.axvline(1, color="0.4", linestyle=":", linewidth=0.8)
    ax.set(xlim=(0, 2), xlabel="drive of neuron 1 (dotted: threshold)", ylabel="reward (points)")


@app.function
def fit(bandwidth, order):
    """Estimate the jump, and set it beside the observed dependence and the truth."""
    trials, truth = record()
    jump = sc.estimate(trials, order=order, bandwidth=bandwidth, check=False).sel(neuron=[1])
    seen = sc.estimate(trials, method="observed").sel(neuron=[1])

    left, right = panels(5, 2)
    draw_jump(left, windows_of(trials), bandwidth, order)
    left.set_ylim(0, 50)
    for place, (found, method) in enumerate(((jump, "discontinuity"), (seen, "observed"))):
        right.plot(place, found.effect.item(), "o", color=sc.plot.COLORS[method], markersize=5)
        right.vlines(place, found.ci_low, found.ci_high, color=sc.plot.COLORS[method])
    right.axhline(truth.at_threshold.item(), color="black", linestyle=":")
    right.set_xticks([0, 1], ["jump", "observed"])
    right.set(xlim=(-0.6, 1.6), ylim=(-40, 10), xlabel="dotted: true effect", ylabel="effect (points)")
    used = jump.n_below.item() + jump.n_above.item()
    caption = (
        f"Left: dots are mean rewards of windows with like drives. The fit uses {used:,} of"
        f" {trials.reward.size:,} windows. Right: the estimates, with their 95% intervals."
    )
    settings = {"Bandwidth": bandwidth, "Order": order}
    return View(left, sc.plot.table(jump, seen, truth=truth), caption, settings)


@app.cell
def _():
    bandwidth = mo.ui.slider(
        steps=[0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0],
        value=0.3,
        label="Bandwidth",
        show_value=True,
    )
    order = mo.ui.slider(start=0, stop=2, step=1, value=1, label="Order", show_value=True)
    mo.hstack([bandwidth, order], justify="start", gap=1, wrap=True)
    return bandwidth, order


@app.cell
def _(bandwidth, order):
    fit(bandwidth.value, order.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    So **yes**: with nothing but its own drive and the reward, the neuron finds its true effect, where the
    observed dependence has the wrong sign.

    This is a *regression discontinuity design*. Windows nearer the threshold count for more. The interval
    comes from a fit of one order higher, which corrects for the slope or bend that yours misses. So it is
    not centred on the estimate, and an estimate outside its own interval is a sign of bias.

    ## Break the design

    All rests on one assumption: **nothing but the spike jumps at the threshold**. Here are three ways to
    make that false, each from a *severity* of 0 (no fault) to 5.

    - A *twin* is neuron 0 with the same gain and nearly the same input: a correlation of 0.99 at severity 1,
      0.999 at 2, and so on.
    - With *lost windows*, near misses with a low reward tend to go unrecorded.
    - A *bonus* is paid by something else whenever the drive passes 1, even if we block the spike.

    The package checks the design, and withholds an estimate that fails. Find out what the checks catch.
    Mild faults can slip through, and the bonus always does: data can refute the assumption, never prove it.
    """)
    return


@app.function
def damaged(fault, severity):
    """The windows as they are recorded under a fault, and the true effect of neuron 1."""
    if fault == "a twin" and severity > 0:
        return record((12, 12), correlation=1 - 0.1 ** (1 + severity))
    trials, truth = record()
    drive, reward = trials.drive.sel(neuron=1, drop=True), trials.reward
    if fault == "lost windows":
        shortfall = 1 - drive
        reach = np.random.default_rng(0).uniform(0, 0.3, reward.shape)  # the nearer a miss, the more at risk
        at_risk = (shortfall >= 0) & (shortfall < reach)
        low = reward < np.quantile(reward.values[at_risk.values], severity / 8)
        kept = ~(at_risk & low)
        trials = trials.assign(drive=trials.drive.where(kept), reward=reward.where(kept))
    if fault == "a bonus":
        trials = trials.assign(reward=reward + 3 * severity * (drive > 1))
    return trials, truth


@app.function
def judge_design(problem, jump, truth):
    """Say what the checks found and, if they passed, whether they should have."""
    if problem:
        return Verdict("The checks fail, so the estimate is withheld.", f"They report: {problem}.", "bad")
    if jump.ci_low.item() <= truth.at_threshold.item() <= jump.ci_high.item():
        return Verdict("The checks pass.", "The interval holds the true effect.", "good")
    return Verdict("The checks pass, yet the interval misses the truth.", "Only a simulator can tell.", "bad")


@app.function
def damage(fault, severity, bandwidth):
    """Estimate the jump under a fault, and run the package's checks."""
    trials, truth = damaged(fault, severity)
    unchecked = sc.estimate(trials, bandwidth=bandwidth, check=False).sel(neuron=[1])
    problem = sc.estimate(trials, bandwidth=bandwidth).problem.sel(neuron=1).item()

    windows = windows_of(trials)
    left, right = panels(5, 2)
    draw_jump(left, windows, bandwidth, order=1)
    left.set_ylim(0, 60)
    right.stairs(*np.histogram(windows.drive, np.linspace(0.5, 1.5, 41)), fill=True, color="0.75")
    right.axvline(1, color="0.4", linestyle=":")
    right.set(ylim=(0, 4200), xlabel="drive", ylabel="windows recorded")
    return View(
        left,
        sc.plot.table(unchecked, truth=truth),
        "The fit is of order 1. To show the damage, it is drawn and listed even where it would be withheld.",
        {"Fault": fault, "Severity": severity, "Bandwidth": bandwidth},
        judge_design(problem, unchecked, truth),
    )


@app.cell
def _():
    fault = mo.ui.radio(
        options=["a twin", "lost windows", "a bonus"], value="a twin", label="Fault", inline=True
    )
    severity = mo.ui.slider(start=0, stop=5, step=1, value=3, label="Severity", show_value=True)
    fault_bandwidth = mo.ui.slider(
        steps=[0.02, 0.05, 0.1, 0.2, 0.3, 0.5], value=0.3, label="Bandwidth", show_value=True
    )
    mo.hstack([fault, severity, fault_bandwidth], justify="start", gap=1, wrap=True)
    return fault, fault_bandwidth, severity


@app.cell
def _(fault, fault_bandwidth, severity):
    damage(fault.value, severity.value, fault_bandwidth.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    ## Exercises

    **1.** In the first picture, set the order to 0 and widen the bandwidth to 1. Which way does the
    estimate move, and why does order 1 move so much less?

    /// details | Answer
    It moves up, towards the observed dependence. Through the back door, reward rises with the drive. A
    constant cannot follow that slope, so the slope is counted as part of the jump. A line follows it.
    ///

    **2.** Choose the twin at severity 5. The estimate is near +21 for a true −21. Where does that number
    come from? Narrow the bandwidth, at severity 5 and then at 1. Why does that mend only one of them?

    /// details | Answer
    The twins cross their thresholds together, so the jump is the sum of their effects: +42 from neuron 0
    and −21 from neuron 1. At severity 1 their drives still differ, typically by 0.06. In a band narrower
    than that, neuron 0 spikes about as often on either side, and drops out of the jump. At severity 5 they
    differ far less than even the narrowest band, so its two sides still differ in both spikes.
    ///
    """)
    return


if __name__ == "__main__":
    app.run()
