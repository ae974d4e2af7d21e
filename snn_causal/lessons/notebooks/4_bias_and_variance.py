# mypy: allow-untyped-defs, allow-untyped-calls
import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="4. Bias and variance")

with app.setup:
    from functools import cache

    import marimo as mo
    import numpy as np
    import pandas as pd

    import snn_causal as sc
    from snn_causal.lessons.display import Verdict, View, panels, plain_ticks


@app.cell(hide_code=True)
def _():
    mo.md("""
    # Bias and variance

    **Can a wrong model give the better answer?**

    Repeat an experiment many times. The *bias* is how far the mean estimate lies from the truth, and the
    *variance* is how much the estimates scatter. **Mean squared error = bias² + variance.**

    Begin with a coin: what is the chance of heads after a head? Fitted as *independent tosses*, it is
    the share of heads in all tosses. Fitted as a *Markov chain*, in which a toss depends on the last, it
    is their share in the tosses that follow a head. We try both on a fair coin and on a sticky one,
    which repeats its last toss more than half the time.
    """)
    return


@app.function
@cache
def coin_errors(tosses, repeat):
    """Bias² and variance of both fits, for a coin that repeats its last toss with this chance."""
    random = np.random.default_rng(0)
    turns = random.random((4000, tosses), dtype=np.float32) >= repeat
    turns[:, 0] = random.random(4000) < 0.5
    heads = np.logical_xor.accumulate(turns, axis=1)
    chances, again = heads[:, :-1].sum(axis=1), (heads[:, :-1] & heads[:, 1:]).sum(axis=1)
    fits = {
        "independent tosses": heads.mean(axis=1),
        "Markov chain": np.where(chances > 0, again / np.maximum(chances, 1), 0.5),  # no head seen: guess
    }
    return pd.DataFrame(
        {"fitted as": name, "bias²": (found.mean() - repeat) ** 2, "variance": found.var()}
        for name, found in fits.items()
    )


@app.function
def toss(tosses, repeat):
    """Show the errors of both fits, on the fair coin and on the sticky one."""
    coins = {"fair coin": coin_errors(tosses, 0.5), "sticky coin": coin_errors(tosses, repeat)}
    axes = panels(1, 1)
    for ax, (name, errors) in zip(axes, coins.items(), strict=True):
        ax.bar(errors["fitted as"], errors["variance"], 0.5, color="#56B4E9", label="variance")
        ax.bar(errors["fitted as"], errors["bias²"], 0.5, errors["variance"], color="#E69F00", label="bias²")
        ax.set(title=f"Data from the {name}", ylabel="squared error", xlabel="fitted as")
    numbers = pd.concat(coins, names=["data from"]).reset_index(level=0)
    numbers["mean squared error"] = numbers["bias²"] + numbers["variance"]
    for ax in axes:
        ax.set_ylim(0, 1.25 * numbers["mean squared error"].max())
    axes[0].legend(frameon=False, ncols=2, loc="upper left")
    sticky = coins["sticky coin"].set_index("fitted as").sum(axis=1)
    winner = "right" if sticky.idxmin() == "Markov chain" else "wrong"
    verdict = Verdict(
        f"On the sticky coin, the {winner} model wins." if repeat > 0.5 else "Both coins are fair now.",
        f"The mean squared error is least when fitted as “{sticky.idxmin()}”.",
    )
    return View(
        axes[0],
        numbers.map(lambda cell: f"{cell:.4f}" if isinstance(cell, float) else cell),
        f"From 4,000 experiments. The truth is 0.5 for the fair coin, and {repeat:g} for the sticky one.",
        {"Tosses": tosses, "Sticky coin's chance to repeat": repeat},
        verdict,
    )


@app.cell
def _():
    tosses = mo.ui.slider(steps=[10, 20, 50, 100, 200, 500], value=20, label="Tosses", show_value=True)
    repeat = mo.ui.slider(
        start=0.5, stop=0.9, step=0.05, value=0.55, label="Sticky coin's chance to repeat", show_value=True
    )
    mo.hstack([tosses, repeat], justify="start", gap=1, wrap=True)
    return repeat, tosses


@app.cell
def _(repeat, tosses):
    toss(tosses.value, repeat.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    The share of heads in n independent tosses with a chance p has a **variance of p(1 − p)/n**, which is
    about **0.25/n** for a nearly fair coin. Check it on the fair coin: 20 tosses give 0.0125. The Markov
    chain is right for both coins, but only half the tosses follow a head, so it has about twice the
    variance.

    The simple model always aims at 0.5, so it is wrong for the sticky coin, and no amount of data removes
    that bias. Still, **a wrong model can give the better answer**: when data are few, it may save more
    variance than it adds in bias².

    ## The same for the discontinuity

    A wide bandwidth is the simple model: it uses many windows, as if those far from the threshold were
    like those near it. A narrow one assumes less and scatters more. Here we run the experiment of
    the last lesson 500 times. The circle is the bandwidth that the package picks, without knowing the truth.
    """)
    return


@app.function
@cache
def experiments():
    """500 experiments of 5,000 windows each, and the true effect."""
    network = sc.presets.two_neuron((12, 10), 0.9, reward="2*trace[0] - trace[1]", goal="maximize")
    run = {"duration": 100, "neurons": [1], "progress": False}
    return sc.simulate(network, replicates=500, **run), sc.true_effect(network, replicates=50, **run)


@app.function
@cache
def errors_at(widths, windows, order):
    """Bias² and variance at each bandwidth, from the first windows of each experiment."""
    return sc.bias_variance(*experiments(), widths, orders=[order], windows=[windows])


@app.function
def draw_estimates(ax, estimates, truth):
    """Draw a histogram on a fixed axis, and write at its ends how many estimates lie beyond them."""
    low, high = -60, 20
    counts, edges = np.histogram(estimates, np.linspace(low, high, 54))
    ax.stairs(counts, edges, fill=True, color=sc.plot.COLORS["discontinuity"])
    ax.axvline(truth, color="black", linestyle=":")
    ax.set(xlim=(low, high), xlabel="estimate (dotted: true effect)", ylabel="experiments")
    lower, higher = np.sum(estimates < low), np.sum(estimates > high)
    if lower:
        ax.set_title(f"← {lower} lower", loc="left", fontsize="medium")
    if higher:
        ax.set_title(f"{higher} higher →", loc="right", fontsize="medium")


@app.function
def decompose(bandwidth, windows, order):
    """Split the error of the discontinuity into bias² and variance."""
    trials, truth = experiments()
    widths = tuple(sorted({0.02, 0.05, 0.1, 0.2, 0.5, 1.0, bandwidth}))
    errors = errors_at(widths, windows, order)
    first = trials.isel(window=slice(windows))
    each = sc.estimate(first, order=order, bandwidth=bandwidth, pool=False, check=False).effect.values.ravel()
    estimates = each[~np.isnan(each)]

    left, right = panels(3, 2)
    sc.plot.bias_variance(errors, neuron=1, order=order, ax=left)
    left.axvline(bandwidth, color="black", linewidth=0.8)
    left.set(title="", xticks=widths, ylim=(0.1, 1e4), ylabel="squared error (points²)")
    left.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 0.95), labelspacing=0.1)
    plain_ticks(left)
    draw_estimates(right, estimates, truth.at_threshold.item())

    chosen = errors.sel(bandwidth=bandwidth)
    numbers = {
        "mean estimate": chosen["mean"].item(),
        "true effect": chosen.truth.item(),
        "bias²": chosen.bias_squared.item(),
        "variance": chosen.variance.item(),
        "mean squared error": chosen.mse.item(),
    }
    best = errors.mse.idxmin("bandwidth").item()
    larger = "bias²" if numbers["bias²"] > numbers["variance"] else "variance"
    detail = f"At yours, most of the error is {larger}."
    if failed := len(each) - len(estimates):
        detail += (
            f" {failed} of {len(each)} experiments failed, with too few windows in the band for a fit."
            " The numbers are for the rest."
        )
    return View(
        left,
        pd.DataFrame([numbers]),
        f"The table and histogram ({len(estimates)} estimates) are for your bandwidth, the upright line.",
        {"Bandwidth": bandwidth, "Windows": windows, "Order": order},
        Verdict(f"The best of these bandwidths is {best:g}.", detail, "bad" if failed else "neutral"),
    )


@app.cell
def _():
    bandwidth = mo.ui.slider(
        steps=[0.02, 0.05, 0.1, 0.2, 0.5, 1.0], value=0.2, label="Bandwidth", show_value=True
    )
    windows = mo.ui.slider(steps=[500, 1000, 2000, 5000], value=1000, label="Windows", show_value=True)
    order = mo.ui.slider(start=0, stop=2, step=1, value=0, label="Order", show_value=True)
    mo.hstack([bandwidth, windows, order], justify="start", gap=1, wrap=True)
    return bandwidth, order, windows


@app.cell
def _(bandwidth, order, windows):
    decompose(bandwidth.value, windows.value, order.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    ## Exercises

    **1.** The sticky coin repeats with a chance of 0.55. About how many tosses does the right model need
    to beat the wrong one? Work it out from the variance of 0.25/n, then check.

    /// details | Answer
    About 100. The wrong model has a bias² of 0.05² = 0.0025 and a variance of about 0.25/n. The chain has
    little bias and a variance of about 0.5/n. The errors are equal where 0.25/n = 0.0025, at n = 100. In the
    table the chain loses at 50 and is already just ahead at 100, since sticky tosses are not independent,
    and their share scatters a little more than the formula says.
    ///

    **2.** At order 0, find the best bandwidth for 500 windows and for 5,000. Why does it move? Compare the
    two tables at a bandwidth of 0.2.

    /// details | Answer
    It falls from 0.1 to 0.05. At 0.2, ten times the data cuts the variance about tenfold, from near 18 to
    under 2, while the bias² stays near 36. With less variance to fear, you can afford a narrower, less
    biased comparison.
    ///
    """)
    return


if __name__ == "__main__":
    app.run()
