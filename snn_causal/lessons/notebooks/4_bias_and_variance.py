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
    from snn_causal.lessons.display import View, panels, plain_ticks


@app.cell(hide_code=True)
def _():
    mo.md("""
    # Bias and variance

    **Can a wrong model give the better answer?**

    Repeat an experiment many times. The *bias* is how far the mean estimate lies from the truth, and the
    *variance* is how much the estimates scatter. **Mean squared error = bias² + variance.**

    Begin with a coin: what is the chance of heads after a head? Fitted as *independent tosses*, it is
    the share of heads in all tosses. Fitted as a *Markov chain*, in which a toss depends on the last, it
    is their share in the tosses that follow a head. We try both on a fair coin and on a sticky one.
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
    caption = f"4,000 experiments of {tosses} tosses. The truth is 0.5, and for the sticky coin {repeat:g}."
    return View(
        axes[0], numbers.map(lambda cell: f"{cell:.4f}" if isinstance(cell, float) else cell), caption
    )


@app.cell
def _():
    coin = mo.ui.dictionary(
        {
            "tosses": mo.ui.slider(
                steps=[10, 20, 50, 100, 200, 500], value=20, label="Tosses", show_value=True
            ),
            "repeat": mo.ui.slider(
                start=0.5,
                stop=0.9,
                step=0.05,
                value=0.55,
                label="Sticky coin's chance to repeat",
                show_value=True,
            ),
        }
    )
    mo.hstack(list(coin.values()), justify="start", gap=1.5, wrap=True)
    return (coin,)


@app.cell
def _(coin):
    toss(**coin.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    The Markov chain is right for both coins, but it uses only half the tosses, so it scatters more.
    The simple model is wrong for the sticky coin, and no amount of data removes that bias.

    ## The same for the discontinuity

    A wide bandwidth is the simple model: it uses many windows, as if those far from the threshold were
    like those near it. A narrow one assumes less and scatters more. Here we repeat the experiment of
    lesson 3 a hundred times. The circle is the bandwidth that the package picks, without knowing the truth.
    """)
    return


@app.function
@cache
def experiments():
    network = sc.presets.two_neuron((12, 10), 0.9, reward="2*trace[0] - trace[1]", goal="maximize")
    run = {"duration": 100, "replicates": 100, "neurons": [1], "progress": False}
    return sc.simulate(network, **run), sc.true_effect(network, **run)


@app.function
@cache
def errors_at(widths, windows, order):
    return sc.bias_variance(*experiments(), widths, orders=[order], windows=[windows])


@app.function
def decompose(bandwidth, windows, order):
    trials, truth = experiments()
    widths = tuple(sorted({0.02, 0.05, 0.1, 0.2, 0.5, 1.0, bandwidth}))
    errors = errors_at(widths, windows, order)
    first = trials.isel(window=slice(windows))
    each = sc.estimate(first, order=order, bandwidth=bandwidth, pool=False, check=False)

    left, right = panels(3, 2)
    sc.plot.bias_variance(errors, neuron=1, order=order, ax=left)
    left.axvline(bandwidth, color="black", linewidth=0.8, ymax=0.75)
    left.set(xticks=widths, ylim=(0.1, 3e4), yticks=[0.1, 1, 10, 100, 1000])
    left.legend(frameon=False, ncols=2, loc="upper right")
    plain_ticks(left)
    counts = np.histogram(each.effect.clip(-50, 10), np.linspace(-50, 10, 41))
    right.stairs(*counts, fill=True, color=sc.plot.COLORS["discontinuity"])
    right.axvline(truth.at_threshold.item(), color="black", linestyle=":")
    right.set(xlabel="estimate (dotted: true effect)", ylabel="experiments")
    chosen = errors.sel(bandwidth=bandwidth)
    names = {"mean": "mean estimate", "truth": "true effect", "bias_squared": "bias²", "variance": "variance"}
    numbers = {label: chosen[name].item() for name, label in (names | {"mse": "mean squared error"}).items()}
    caption = f"The histogram and the table are for your bandwidth of {bandwidth:g}, the line on the left."
    return View(left, pd.DataFrame([numbers]), caption)


@app.cell
def _():
    estimator = mo.ui.dictionary(
        {
            "bandwidth": mo.ui.slider(
                steps=[0.02, 0.05, 0.1, 0.2, 0.5, 1.0], value=0.2, label="Bandwidth", show_value=True
            ),
            "windows": mo.ui.slider(
                steps=[500, 1000, 2000, 5000], value=1000, label="Windows", show_value=True
            ),
            "order": mo.ui.slider(start=0, stop=2, step=1, value=0, label="Order", show_value=True),
        }
    )
    mo.hstack(list(estimator.values()), justify="start", gap=1.5, wrap=True)
    return (estimator,)


@app.cell
def _(estimator):
    decompose(**estimator.value)
    return


@app.cell(hide_code=True)
def _():
    mo.md("""
    ## Exercises

    **1.** The sticky coin repeats with a chance of 0.55. About how many tosses does the right model need
    to beat the wrong one? Work it out, then check.

    /// details | Answer
    About 100. With n tosses the wrong model has a bias² of 0.05² and a variance near 0.3/n. The chain has
    little bias and a variance near 0.5/n. The errors are equal where 0.2/n = 0.0025, at n = 80.
    ///

    **2.** At order 0, find the best bandwidth for 500 windows and for 5,000. Why does it move?

    /// details | Answer
    It falls from 0.1 or 0.2 to 0.05. Ten times the data cuts the variance tenfold and leaves the bias
    as it was, so you can afford a narrower, less biased comparison.
    ///
    """)
    return


if __name__ == "__main__":
    app.run()
