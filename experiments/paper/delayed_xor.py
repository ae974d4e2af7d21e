"""The task and the network of Fig S3, trained by surrogate gradients through time.

Two bits arrive 150 ms apart, and the network must give their XOR 250 ms later. A step is 1 ms. This uses no
discontinuity estimator, and nothing of snn_causal. Spikes are rare, so both passes go by lists of spikes.

All weights are one matrix over (source, target). The sources are the cells and then the inputs. The targets
are the cells and then the two outputs, which leak as cells do and never spike.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import log_softmax

CELLS, ADAPTIVE, GROUP, OUTPUTS = 100, 50, 10, 2
SOURCES, TARGETS = CELLS + 4 * GROUP, CELLS + OUTPUTS
ZERO, ONE, RECALL, BACKGROUND = range(CELLS, SOURCES, GROUP)  # the first source of each group of inputs
STEPS, ANSWER, REFRACTORY = 700, 150, 5  # in ms; the answer is read in a trial's last steps
BIT_STARTS, BIT_LENGTH = (50, 200), 100
CUE_RATE, BACKGROUND_RATE, TARGET_RATE = 0.04, 0.01, 0.01  # in spikes per ms
THRESHOLD, LEAK, RELAXATION = np.float32([0.6, math.exp(-1 / 20), math.exp(-1 / 2000)])
ADAPTATION = np.repeat(np.float32([0, 0.0174]), [CELLS - ADAPTIVE, ADAPTIVE])
SURROGATE_AREA = 0.3
BATCH, RATE, NOISE_POOL = 64, 0.005, 2**16
SOLVED, CHECK_EVERY, CONFIRMING_BATCHES = 0.07, 20, 8


class Settings(NamedTuple):
    """What Fig S3 varies."""

    half_width: float  # of the surrogate, in units of the threshold
    correlation: float
    sigma: float  # the noise's SD in one step


class Spikes(NamedTuple):
    """For each (step, trial), the sources whose spikes arrive then: `sources[step, trial, :count]`."""

    counts: np.ndarray
    sources: np.ndarray


class Noise(NamedTuple):
    """At a (step, trial), cell i gets `common[step, trial] + pool[starts[step, trial] + i]`.

    The pool is new for each batch. Reading it at random places spares drawing 4.5 million numbers a batch.
    """

    common: np.ndarray
    pool: np.ndarray
    starts: np.ndarray


class Batch(NamedTuple):
    """Trials that the network has run."""

    answers: np.ndarray  # the right class of each trial
    spikes: Spikes
    noise: Noise
    slopes: np.ndarray  # the surrogate for d(spike)/d(potential), over (step, trial, cell)
    rates: np.ndarray  # each cell's spikes per ms
    log_chances: np.ndarray  # over (step, trial, class)

    def error(self) -> float:
        """The share of trials whose mean output over the answer's steps favours the wrong class."""
        chosen = self.log_chances[-ANSWER:].mean(axis=0).argmax(axis=1)
        return float(np.mean(chosen != self.answers))


class Trained(NamedTuple):
    """The end of one training run."""

    weights: np.ndarray
    history: list[float]  # the error on each iteration's batch, before the network has learned from it
    error: float  # at the end, on new trials


def initial_weights(random: np.random.Generator) -> np.ndarray:
    """Normal, with variance 1/fan-in. A cell's weight on itself is its reset, and does not learn."""
    weights = random.standard_normal((SOURCES, TARGETS), np.float32)
    weights[:CELLS] /= math.sqrt(CELLS)
    weights[CELLS:] /= math.sqrt(SOURCES - CELLS)
    weights[CELLS:, CELLS:] = 0
    np.fill_diagonal(weights[:CELLS], -THRESHOLD)
    return weights


def run(weights: np.ndarray, settings: Settings, random: np.random.Generator, trials: int = BATCH) -> Batch:
    """Draw new trials and their noise, and run the network on them."""
    bits = random.integers(2, size=(trials, 2))
    shape = (STEPS + 1, trials)  # the cells' last spikes arrive after the trial
    spikes = Spikes(np.zeros(shape, np.int32), np.empty((*shape, SOURCES), np.uint8))
    _draw_inputs(bits, spikes, random)
    noise = Noise(
        settings.sigma * math.sqrt(settings.correlation) * random.standard_normal(shape, np.float32),
        settings.sigma * math.sqrt(1 - settings.correlation) * random.standard_normal(NOISE_POOL, np.float32),
        random.integers(NOISE_POOL - CELLS, size=shape),
    )
    slopes, outputs, totals = _forward(weights, np.float32(settings.half_width), spikes, noise)
    log_chances = log_softmax((1 - LEAK) * outputs, axis=1).transpose(0, 2, 1)
    return Batch(bits[:, 0] ^ bits[:, 1], spikes, noise, slopes, totals / (STEPS * trials), log_chances)


def gradient(weights: np.ndarray, batch: Batch) -> np.ndarray:
    """Of the mean cross-entropy over the answer's steps, plus Σ (rate − target)² over the cells."""
    trials = len(batch.answers)
    misses = np.exp(batch.log_chances[-ANSWER:]) - np.eye(OUTPUTS, dtype=np.float32)[batch.answers]
    by_output = misses * (1 - LEAK) / (ANSWER * trials)
    by_spike = 2 * (batch.rates - TARGET_RATE) / (STEPS * trials)
    found = _backward(weights, batch.spikes, batch.slopes, by_output, by_spike)
    found[CELLS:, CELLS:] = 0
    np.fill_diagonal(found[:CELLS], 0)
    return found


def train(settings: Settings, random: np.random.Generator, most_iterations: int) -> Trained:
    """By Adam, until the error is under `SOLVED` on one new batch and then on several more."""
    weights = initial_weights(random)
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    history = []

    def error() -> float:
        return float(np.mean([run(weights, settings, random).error() for _ in range(CONFIRMING_BATCHES)]))

    for iteration in range(1, most_iterations + 1):
        batch = run(weights, settings, random)
        history.append(batch.error())
        if iteration % CHECK_EVERY == 0 and history[-1] < SOLVED and (confirmed := error()) < SOLVED:
            return Trained(weights, history, confirmed)
        slope = gradient(weights, batch)
        mean += 0.1 * (slope - mean)
        square += 0.001 * (slope**2 - square)
        spread = np.sqrt(square / (1 - 0.999**iteration)) + 1e-8
        weights -= RATE * mean / (1 - 0.9**iteration) / spread
    return Trained(weights, history, error())


@njit(cache=True)
def _draw_inputs(bits: np.ndarray, spikes: Spikes, random: np.random.Generator) -> None:
    for trial in range(len(bits)):
        cues = [(BACKGROUND, 0, STEPS, BACKGROUND_RATE), (RECALL, STEPS - ANSWER, STEPS, CUE_RATE)]
        for bit, start in zip(bits[trial], BIT_STARTS):  # noqa: B905 (Numba's zip has no `strict`)
            cues.append((ONE if bit else ZERO, start, start + BIT_LENGTH, CUE_RATE))
        for first, start, stop, rate in cues:
            for source in range(first, first + GROUP):
                step = start + random.geometric(rate) - 1
                while step < stop:
                    spikes.sources[step, trial, spikes.counts[step, trial]] = source
                    spikes.counts[step, trial] += 1
                    step += random.geometric(rate)


@njit(cache=True, fastmath=True, error_model="numpy")
def _forward(
    weights: np.ndarray, half_width: np.float32, spikes: Spikes, noise: Noise
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add the cells' spikes to `spikes`. Gives the surrogate slopes, the outputs and each cell's count."""
    counts, sources = spikes
    trials = counts.shape[1]
    slopes = np.empty((STEPS, trials, CELLS), np.float32)
    outputs = np.empty((STEPS, OUTPUTS, trials), np.float32)
    totals = np.zeros(CELLS, np.float32)
    potential = np.zeros((trials, TARGETS), np.float32)
    adapted = np.zeros((trials, CELLS), np.float32)
    ready = np.zeros((trials, CELLS), np.int32)  # the first step at which a cell may spike again
    margins = np.empty(CELLS, np.float32)
    zero, reach = np.float32(0), half_width * THRESHOLD
    height = np.float32(SURROGATE_AREA) / reach**2
    for step in range(STEPS):
        for trial in range(trials):
            for place in range(counts[step, trial]):
                source = sources[step, trial, place]
                for target in range(TARGETS):
                    potential[trial, target] += weights[source, target]
            common, start = noise.common[step, trial], np.uint64(noise.starts[step, trial])
            spiking = np.int32(0)
            for cell in range(CELLS):
                now = potential[trial, cell] + common + noise.pool[start + np.uint64(cell)]
                margin = now - THRESHOLD - ADAPTATION[cell] * adapted[trial, cell]
                margin = margin if ready[trial, cell] <= np.int32(step) else -reach
                slopes[step, trial, cell] = height * max(reach - abs(margin), zero)
                potential[trial, cell] = LEAK * now
                adapted[trial, cell] *= RELAXATION
                margins[cell] = margin
                spiking |= margin > zero
            for output in range(OUTPUTS):
                outputs[step, output, trial] = potential[trial, CELLS + output]
                potential[trial, CELLS + output] *= LEAK
            for cell in range(CELLS if spiking else 0):
                if margins[cell] > zero:
                    sources[step + 1, trial, counts[step + 1, trial]] = cell
                    counts[step + 1, trial] += 1
                    adapted[trial, cell] += 1
                    ready[trial, cell] = step + 1 + REFRACTORY
                    totals[cell] += 1
    return slopes, outputs, totals


@njit(cache=True, fastmath=True)
def _backward(
    weights: np.ndarray, spikes: Spikes, slopes: np.ndarray, by_output: np.ndarray, by_spike: np.ndarray
) -> np.ndarray:
    """Back-propagation through time. Each `by_x` is the derivative of the loss by x."""
    counts, sources = spikes
    trials = counts.shape[1]
    by_weight = np.zeros_like(weights)
    by_potential = np.zeros((trials, TARGETS), np.float32)
    by_adapted = np.zeros((trials, CELLS), np.float32)
    through_synapses = np.empty((trials, CELLS), np.float32)
    backwards = np.ascontiguousarray(weights[:CELLS].T)
    for step in range(STEPS - 1, -1, -1):
        np.dot(by_potential, backwards, through_synapses)
        answering = step - (STEPS - ANSWER)
        for trial in range(trials):
            for cell in range(CELLS):
                total = through_synapses[trial, cell] + by_adapted[trial, cell] + by_spike[cell]
                by_margin = total * slopes[step, trial, cell]
                by_potential[trial, cell] = LEAK * by_potential[trial, cell] + by_margin
                by_adapted[trial, cell] = RELAXATION * by_adapted[trial, cell] - ADAPTATION[cell] * by_margin
            for output in range(OUTPUTS):
                by_potential[trial, CELLS + output] *= LEAK
                if answering >= 0:
                    by_potential[trial, CELLS + output] += by_output[answering, trial, output]
            for place in range(counts[step, trial]):
                source = sources[step, trial, place]
                for target in range(TARGETS):
                    by_weight[source, target] += by_potential[trial, target]
    return by_weight
