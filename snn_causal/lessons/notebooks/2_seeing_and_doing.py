# mypy: allow-untyped-defs, allow-untyped-calls
import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="2. Seeing and doing")

with app.setup:
    import marimo as mo

    import snn_causal as sc
    from snn_causal.lessons.display import Verdict, View, panels


@app.cell(hide_code=True)
def _():
    mo.md("""
    # Seeing and doing

    **If reward is higher when a neuron spikes, should it spike more?**

    Two neurons share some of their input: a *correlation* of 0 means none of it, and 1 would mean all. Each
    window ends with a *reward*, in points. Spikes of neuron 0 raise it, by as much as its *benefit* says.
    Spikes of neuron 1 lower it, but neuron 1 does not know that. How could it find out?

    It can **see**: compare the mean reward of windows with its spike and without. That difference is the
    *observed dependence*. In a simulator we can also **do**: replay a window with the same noise, once
    with the spike and once without. That difference is the *true effect*. Raise the correlation.
    """)
    return


@app.function
def draw_graph(ax, correlation, benefit):
    """Draw what causes what. A stronger cause has a thicker arrow."""
    places = {"shared\ninput": (0, 0), "neuron 0": (1, 1), "neuron 1": (1, -1), "reward": (2, 0)}
    box = {"boxstyle": "round,pad=0.5", "facecolor": "0.95", "edgecolor": "0.5"}
    for name, place in places.items():
        ax.text(*place, name, ha="center", va="center", bbox=box)
    back = sc.plot.COLORS["observed"]
    for source, target, strength, color in (
        ("shared\ninput", "neuron 0", 2 * correlation, back),
        ("shared\ninput", "neuron 1", 2 * correlation, back),
        ("neuron 0", "reward", benefit, back),
        ("neuron 1", "reward", 1, "black"),
    ):
        arrow = {"arrowstyle": "-|>", "color": color, "lw": 2 * strength, "shrinkA": 34, "shrinkB": 34}
        ax.annotate("", places[target], places[source], arrowprops=arrow, visible=strength > 0)
    ax.text(1.6, 0.65, f"+{benefit:g}")
    ax.text(1.6, -0.8, "−1")
    ax.set(xlim=(-0.2, 2.3), ylim=(-1.1, 1.1))
    ax.set_axis_off()


@app.function
def judge_sign(low, high, truth):
    """Say whether an interval has the sign of the truth. One that spans 0 has no sign."""
    if low <= 0 <= high:
        return Verdict("Seeing can't tell the sign.", "Its interval spans 0, though the spike does harm.")
    if low * truth < 0:
        return Verdict("Seeing has the wrong sign.", "It takes a harmful spike for a helpful one.", "bad")
    return Verdict("Seeing has the right sign.", "Compare its size with the true effect.", "good")


@app.function
def see_and_do(correlation, benefit):
    """Set the observed dependence of neuron 1 beside its true effect."""
    reward = f"{benefit}*trace[0] - trace[1]"  # a trace counts a neuron's recent spikes
    network = sc.presets.two_neuron((12, 10), correlation, reward=reward, goal="maximize")
    run = {"duration": 20, "replicates": 64, "neurons": [1], "progress": False}
    seen = sc.estimate(sc.simulate(network, **run), method="observed")
    truth = sc.true_effect(network, **run)

    left, right = panels(1, 1)
    draw_graph(left, correlation, benefit)
    heights = [seen.effect.item(), truth.at_threshold.item()]
    colors = [sc.plot.COLORS["observed"], sc.plot.COLORS["truth"]]
    bars = right.bar(["seeing:\nobserved dependence", "doing:\ntrue effect"], heights, 0.5, color=colors)
    right.bar_label(bars, [f"{height:+.1f}".replace("-", "−") for height in heights], padding=3)
    right.axhline(0, color="0.5", linewidth=0.8)
    right.set(ylim=(-30, 30), ylabel="change in reward (points)", title="A spike of neuron 1")
    return View(
        left,
        sc.plot.table(seen, truth=truth),
        "Arrows point from cause to effect. Seeing is based on 64,000 windows.",
        {"Correlation": correlation, "Benefit of neuron 0": benefit},
        judge_sign(seen.ci_low.item(), seen.ci_high.item(), truth.at_threshold.item()),
    )


@app.cell
def _():
    correlation = mo.ui.slider(start=0, stop=0.95, step=0.05, value=0.3, label="Correlation", show_value=True)
    benefit = mo.ui.slider(start=0, stop=3, step=0.5, value=2, label="Benefit of neuron 0", show_value=True)
    mo.hstack([correlation, benefit], justify="start", gap=1, wrap=True)
    return benefit, correlation


@app.cell
def _(benefit, correlation):
    see_and_do(correlation.value, benefit.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    The *causal graph* on the left has two paths from neuron 1 to the reward. The black one is its
    effect. The orange one is a *back door*: when neuron 1 spikes, the shared input was probably strong,
    so neuron 0 probably spiked too and earned reward. The shared input is a **confounder**. Seeing adds
    up both paths; doing measures the black one alone.

    The numbers on the arrows multiply each neuron's *trace*: a fading count of its recent spikes, in spikes
    a second. A marginal spike, as in lesson 1, adds about 21 to the trace by the window's end, hence the
    true effect of −21 points. Other spikes come earlier and fade more, and a neuron's own past is a weak
    confounder, so the bars differ a little even with no correlation.

    So the answer is **not always**. A spike can go with a higher reward and still lower it.

    ## Exercises

    **1.** With a benefit of 2, find the correlation at which seeing takes the wrong sign. Would a
    hundred times more data help?

    /// details | Answer
    From 0.8 on. More data would only narrow the interval around the wrong number. It is already narrow, and
    far from the truth: confounding is bias, not noise.
    ///

    **2.** Set the correlation to 0.95. Predict what happens when the benefit goes to 0, then try it.

    /// details | Answer
    Seeing comes back close to the truth. The neurons still spike together, but the back door no longer
    reaches the reward. A confounder must act on both the spike and the reward.
    ///
    """)
    return


if __name__ == "__main__":
    app.run()
