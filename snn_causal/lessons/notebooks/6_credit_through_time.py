# mypy: allow-untyped-defs, allow-untyped-calls
import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="6. Credit through time")

with app.setup:
    from functools import cache

    import marimo as mo
    import numpy as np

    import snn_causal as sc
    from snn_causal.lessons.display import Verdict, View, panels


@app.cell(hide_code=True)
def _():
    mo.md("""
    # Credit through time

    **What does a spike change after its window has ended?**

    So far a spike's effect ended with its 20 ms window. But the neuron of lesson 1 goes on. After a marginal
    spike it starts again from the reset. After a near miss it is still close to the threshold.

    So we count its spikes for longer: from the start of the window to a later time, the *horizon*. The jump
    in that count at the threshold is the **net spikes**: how many more the neuron has in all, because it
    spiked now. Move the horizon from 20 ms upwards.
    """)
    return


@app.function
@cache
def record(gain):
    """One neuron's windows, and its estimated and true net spikes to each horizon."""
    network = sc.presets.two_neuron(weights=gain)
    run = {"duration": 40, "replicates": 64, "neurons": [0], "progress": False}
    asked = {"outcome": "spikes", "horizon": 0.02 * np.arange(1, 9)}
    trials = sc.simulate(network, **run)
    truth = sc.true_effect(network, seed=1, sample=0.02, **run, **asked)
    return trials, sc.estimate(trials, **asked), truth


@app.function
def spikes_after(trials, low, high):
    """The mean spikes in eight windows in a row, of which the first has a drive from `low` to `high`."""
    drive, spikes = trials.drive.sel(neuron=0).values, trials.spikes.sel(neuron=0).values
    stretches = np.lib.stride_tricks.sliding_window_view(spikes, 8, axis=1)
    first_drive = drive[:, : stretches.shape[1]]
    return stretches[(first_drive > low) & (first_drive <= high)].mean(axis=0)


@app.function
def judge_net_spikes(net, horizon):
    """Say how much of a marginal spike is left at the horizon."""
    if horizon == 20:
        return Verdict(
            "Within its window, a spike counts in full.", "The near miss has had no time to catch up."
        )
    detail = f"By {horizon} ms it has caught up by {1 - net:.2f} spikes on average, which leaves {net:.2f}."
    return Verdict("A near miss is often a spike put off.", detail)


@app.function
def follow(horizon, gain):
    """Follow marginal spikes and near misses to the horizon."""
    trials, course, truth = record(gain)
    chosen = course.sel(horizon=horizon / 1000)

    left, right = panels(1, 1)
    for name, low, high, color, shift in (
        ("marginal spike", 1, 1.05, "#009E73", 6),
        ("near miss", 0.95, 1, "#E69F00", 14),
    ):
        left.bar(20 * np.arange(8) + shift, spikes_after(trials, low, high), 8, color=color, label=name)
    left.axvspan(0, horizon, color="0.92", zorder=0)
    left.set(
        xlim=(0, 160), ylim=(0, 1.1), xlabel="time (ms; shaded: counted)", ylabel="mean spikes in a window"
    )
    sc.plot.time_course(course, truth=truth, ax=right)
    right.axvline(horizon, color="0.75", zorder=0)
    right.set(xlim=(0, 165), ylim=(0, 1.1), ylabel="net spikes", title="")
    for ax in (left, right):
        ax.set_xticks(range(0, 161, 20))
        ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    caption = (
        "Left: what follows a window whose drive is within 0.05 of the threshold. Right: the net spikes, with"
        " their 95% intervals. They are roughly the green bars less the orange ones, summed to the horizon."
    )
    numbers = sc.plot.table(chosen, truth=truth).drop(columns=["neuron", "target"])
    verdict = judge_net_spikes(chosen.effect.item(), horizon)
    return View(left, numbers, caption, {"Horizon (ms)": horizon, "Gain": gain}, verdict)


@app.cell
def _():
    horizon = mo.ui.slider(start=20, stop=160, step=20, value=20, label="Horizon (ms)", show_value=True)
    gain = mo.ui.slider(start=8, stop=24, step=4, value=12, label="Gain", show_value=True)
    mo.hstack([horizon, gain], justify="start", gap=1, wrap=True)
    return gain, horizon


@app.cell
def _(gain, horizon):
    follow(horizon.value, gain.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    A marginal spike often just brings forward one that was coming anyway, so its own window overstates what
    it does. A longer horizon mends that, at a price: each window adds noise, and the interval widens.

    ## A late reward

    Rewards often come long after the spikes that earned them. An *episode* is one round of a task. In its
    first 100 ms, the *cue*, we show a *stimulus*, left or right. Neuron 0 gets more input from left, and
    neuron 1 from right. Whichever spikes more during the cue picks its side, and a tie is tossed. Then
    comes a *delay*, in which both go on spiking. Only at its end is there a reward: +1 for the correct
    side, −1 for the wrong one.

    A spike's **credit** is its effect on that reward. Neuron 0 is not told which of its spikes counted. For
    each stimulus and each window of the episode, it fits the jump in the late reward at its threshold, as in
    lesson 3. Lower the number of episodes, and then change the delay.
    """)
    return


@app.function
def task(delay):
    """Two neurons that vote during the cue, and are rewarded after a delay in milliseconds."""
    values = {"tau": "20 ms", "x": 3.5, "sigma": 0.25, "refractory": "2 ms"}
    voters = sc.Layer("voters", 2, sc.lif(floor=None), values)
    lead = "spikes_cue[0] - spikes_cue[1] + common_noise/1000"  # the noise only breaks ties
    reward = sc.Expression(f"side[stimulus]*(2*({lead} > 0) - 1)", side=[1, -1])
    stimulus = sc.Stimulus({"voters.x.cue": [[4.5, 3.5], [3.5, 4.5]]})
    return sc.Network([voters], reward, stimulus=stimulus, episode={"cue": 0.1, "delay": delay / 1000})


@app.function
def run_of(delay, episodes):
    """The settings that record neuron 0 for so many episodes."""
    seconds = episodes * (100 + delay) / 1000
    return {"duration": seconds / 50, "replicates": 50, "neurons": [0], "progress": False}


@app.function
@cache
def true_credit(delay):
    """Neuron 0's credit, from replaying episodes with and without a spike."""
    truth = sc.true_effect(task(delay), seed=1, sample=0.02, **run_of(delay, 8000))
    return truth.assign_coords(stimulus=["left", "right"])


@app.function
def estimated_credit(delay, episodes):
    """Neuron 0's credit, from its own drive and the late reward."""
    trials = sc.simulate(task(delay), **run_of(delay, episodes))
    return sc.estimate(trials, bandwidth=0.2).assign_coords(stimulus=["left", "right"])


@app.function
def judge_credit(credit):
    """Count the windows whose interval excludes 0, in the cue and in the delay."""
    clear = (credit.ci_low > 0) | (credit.ci_high < 0)
    cue, delay = clear.sel(time=slice(0.09)), clear.sel(time=slice(0.09, None))
    detail = (
        f"The interval excludes 0 in {cue.sum().item()} of the cue's {cue.size} windows, and in"
        f" {delay.sum().item()} of the delay's {delay.size}. Chance alone does that to about 1 in 20."
    )
    if cue.mean() >= 0.5:
        return Verdict("The late reward is traced to the early spikes.", detail, "good")
    return Verdict("These are too few episodes to find most of the credit.", detail)


@app.function
def trace_back(delay, episodes):
    """Estimate the credit of a spike in each window of the episode."""
    credit, truth = estimated_credit(delay, episodes), true_credit(delay)

    left, right = panels(1, 1)
    for ax, stimulus, corner in ((left, "left", "lower right"), (right, "right", "upper right")):
        sc.plot.episode_credit(credit, truth, ax=ax, at={"stimulus": stimulus})
        ax.set(xlim=(0, 105 + delay), ylim=(-1.3, 1.3), ylabel="credit (points)")
        ax.set_title(f"stimulus: {stimulus}", fontsize="medium")
        ax.legend(frameon=False, fontsize="small", loc=corner, bbox_to_anchor=(0, 0, 1, 0.9))
    caption = (
        "Each point is neuron 0's credit in one window, with its 95% interval. The true effect comes from"
        " replays of other episodes. The table lists the cue's middle and last windows, by their starts."
    )
    numbers = sc.plot.table(credit.sel(time=[0.04, 0.08]), truth=truth).drop(columns="neuron")
    return View(left, numbers, caption, {"Delay (ms)": delay, "Episodes": episodes}, judge_credit(credit))


@app.cell
def _():
    delay = mo.ui.slider(start=40, stop=200, step=40, value=120, label="Delay (ms)", show_value=True)
    episodes = mo.ui.slider(
        steps=[1000, 2000, 4000, 8000, 16000, 32000], value=16000, label="Episodes", show_value=True
    )
    mo.hstack([delay, episodes], justify="start", gap=1, wrap=True)
    return delay, episodes


@app.cell
def _(delay, episodes):
    trace_back(delay.value, episodes.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    So a spike changes **the spikes that follow it, and rewards that come much later**, and the same jump
    measures both. Spikes in the cue have positive credit when the stimulus is left, and negative when it is
    right. Spikes in the delay have none, although they are nearer to the reward. Here a longer delay
    costs no precision, since nothing in it changes the reward. But it takes many episodes, since each gives
    only one window to each estimate.

    ## Exercises

    **1.** In the first picture, set the gain to 8. Suppose that every spike earns 10 points. What does a
    marginal spike earn to a horizon of 20 ms, and to one of 100 ms? Which bars show where the rest went?

    /// details | Answer
    10 points, and then only about 4, since about 0.4 net spikes are left. Look at the second window: a near
    miss is followed by about half a spike there, and a marginal spike by almost none. So most of the points
    would have been earned anyway. Dividing the points by the net spikes gives 10 at either horizon. That
    ratio is the *effect per net spike*.
    ///

    **2.** In the second picture, every spike of the cue is one vote. Why does a spike in its last window
    (from 80 ms) get about twice the credit of one in its middle (from 40 ms)?

    /// details | Answer
    A near miss in the middle is often a spike put off until later in the cue, where it still votes. So a
    marginal spike there adds only about half a vote. A spike put off from the last window falls in the delay,
    too late to vote, so there a marginal spike adds a whole one.
    ///
    """)
    return


if __name__ == "__main__":
    app.run()
