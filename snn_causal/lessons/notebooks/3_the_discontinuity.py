# mypy: allow-untyped-defs, allow-untyped-calls
import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="3. The discontinuity")

with app.setup:
    import marimo as mo
    import numpy as np

    import snn_causal as sc
    from snn_causal.lessons.display import View, panels


@app.cell(hide_code=True)
def _():
    mo.md("""
    # The discontinuity

    **Can a neuron find its true effect by seeing alone?**

    Here is the harmful neuron 1 again, at a correlation of 0.9. Reward changes smoothly with its drive,
    except at the threshold, where only one thing changes: it spikes. So the **jump** is the spike's effect.
    We fit each side within a *bandwidth* of the threshold, by a constant (*order* 0), a line or a parabola.
    """)
    return


@app.function
def record(weights=(12, 10), correlation=0.9):
    network = sc.presets.two_neuron(weights, correlation, reward="2*trace[0] - trace[1]", goal="maximize")
    trials = sc.simulate(network, duration=20, replicates=32, progress=False)
    return trials, sc.true_effect(network, duration=20, replicates=32, neurons=[1], progress=False)


@app.function
def fit(bandwidth, order):
    trials, truth = record()
    jump = sc.estimate(trials, order=order, bandwidth=bandwidth, check=False).sel(neuron=[1])
    seen = sc.estimate(trials, method="observed").sel(neuron=[1])
    (ax,) = panels(1)
    sc.plot.discontinuity(trials, 1, jump, ax=ax)
    used = jump.n_below.item() + jump.n_above.item()
    caption = (
        f"Dots are mean rewards of windows with like drives. The fit uses {used:,} of {trials.reward.size:,}."
    )
    return View(ax, sc.plot.table(jump, seen, truth=truth), caption)


@app.cell
def _():
    fitting = mo.ui.dictionary(
        {
            "bandwidth": mo.ui.slider(
                steps=[0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0],
                value=0.3,
                label="Bandwidth",
                show_value=True,
            ),
            "order": mo.ui.slider(start=0, stop=2, step=1, value=1, label="Order", show_value=True),
        }
    )
    mo.hstack(list(fitting.values()), justify="start", gap=1.5, wrap=True)
    return (fitting,)


@app.cell
def _(fitting):
    fit(**fitting.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    This is a *regression discontinuity design*. Windows nearer the threshold count for more. The interval
    comes from a fit of one order higher, which corrects for the slope or bend that yours misses. So it is
    not centred on the estimate, and an estimate outside its own interval is a sign of bias.

    ## Break the design

    All rests on one assumption: **nothing but the spike jumps at the threshold**. Here are three ways to
    make that false. A *twin* is neuron 0 with the same gain and ever more nearly the same input.
    With *lost windows*, near misses with a low reward go unrecorded. A *bonus* is paid by something
    else whenever the drive passes 1, and would be paid even if we blocked the spike.

    The package checks the design, and withholds an estimate that fails. Find out what the checks catch.
    Mild faults slip through, and the bonus always does: data can refute the assumption, but never prove it.
    """)
    return


@app.function
def damage(fault, severity):
    twin = fault == "a twin" and severity > 0
    trials, truth = record((12, 12), 1 - 0.1 ** (1 + severity)) if twin else record()
    drive, reward = trials.drive.sel(neuron=1), trials.reward
    if fault == "lost windows":
        near_miss = (drive > 0.7) & (drive <= 1)
        lowest = np.quantile(reward.values[near_miss.values], severity / 8)
        trials["reward"] = reward.where(~near_miss | (reward >= lowest))
    if fault == "a bonus":
        trials["reward"] = reward + 3 * severity * (drive > 1)

    unchecked = sc.estimate(trials, check=False).sel(neuron=[1])
    problem = sc.estimate(trials).problem.sel(neuron=1).item()
    left, right = panels(2, 1)
    sc.plot.discontinuity(trials, 1, unchecked, ax=left)
    recorded = trials.drive.sel(neuron=1).values[trials.reward.notnull().values]
    right.stairs(*np.histogram(recorded, np.linspace(0.5, 1.5, 41)), fill=True, color="0.75")
    right.axvline(1, color="0.4", linestyle=":")
    right.set(xlabel="drive", ylabel="windows recorded")
    verdict = f"Checks: failed, with {problem}." if problem else "Checks: passed."
    return View(
        left, sc.plot.table(unchecked, truth=truth), f"The fit is shown even if a check fails. {verdict}"
    )


@app.cell
def _():
    breaking = mo.ui.dictionary(
        {
            "fault": mo.ui.radio(
                options=["a twin", "lost windows", "a bonus"],
                value="a twin",
                label="Fault",
                inline=True,
            ),
            "severity": mo.ui.slider(start=0, stop=5, step=1, value=0, label="Severity", show_value=True),
        }
    )
    mo.hstack(list(breaking.values()), justify="start", gap=1.5, wrap=True)
    return (breaking,)


@app.cell
def _(breaking):
    damage(**breaking.value)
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
    come from, and why can no bandwidth mend it?

    /// details | Answer
    The twins cross their thresholds together, so the jump is the sum of their effects: +42 from neuron 0
    and −21 from neuron 1. Even the nearest windows differ in both spikes, so they can't tell the two apart.
    ///
    """)
    return


if __name__ == "__main__":
    app.run()
