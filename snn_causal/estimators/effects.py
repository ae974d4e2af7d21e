"""One design applied to every target and horizon. Each (unit, horizon, target) is a cell."""

from typing import NamedTuple

import numpy as np

from .bandwidth import closer_width
from .dependence import Blocking, Errors
from .design import Design
from .first_stage import FirstStage
from .inference import Z_95, JumpWeights, student_95
from .local import step
from .tiles import OutcomeTile, unusual

ROUNDING = 1e-12  # of an estimate, so that an interval with no noise still holds its truth
LEAST_NOISE = 0.9  # of the whole band's SD: the windows nearest the threshold count as at least this noisy
EARLY = 5  # times sooner than the horizon, the net spikes are measured again, with little of its noise


class _Jumps(NamedTuple):
    """The jumps of some outcomes. Units lie along the first axis, and outcomes along the last."""

    size: np.ndarray
    corrected: np.ndarray
    move: np.ndarray  # of `corrected`, on a closer look
    variances: np.ndarray  # as `Blocking.variances` gives them
    centring: np.ndarray  # the variance that comes from centring covariates


class Effects:
    """The estimates of a batch.

    Attributes
    ----------
    effect, se : arrays over (unit, horizon, target)
    centre, reach : arrays over (unit, horizon, target)
        The interval's middle, and half its width.
    errors : Errors
    move_z : array over (unit, horizon, target)
        How far `centre` moves in half the band. It is 0 where the design has looked closer itself.
    events, usual_step : arrays over (unit, horizon, target)
        How many windows within the bandwidth differ from their side's usual value, and the jump in that.
    net_spikes, net_spikes_se, early_net_spikes : arrays over (unit, horizon, 1)
        Only with `per_spike`. The last are at a fraction of each horizon, of at least two windows.
    """

    def __init__(self, design: Design) -> None:
        self._design, batch, options = design, design.batch, design.options
        source, outcomes = batch.source, batch.source.outcomes
        self._blocking = Blocking(source, design.sides)
        unguided = len(outcomes.spans) * outcomes.targets > 1 and options.check and not options.bandwidth
        closer = closer_width(design.widths[1], design.drive) if unguided else None
        self._weights = JumpWeights(design.sides, design.jumps[0], options.kernel, closer)
        self._inflation = design.inflation[:, None, None]
        shape = (batch.size, len(outcomes.spans), outcomes.targets)
        self.events, self.usual_step = np.zeros((2, *shape))
        jumps = _by_horizon([self._of_targets(place, span) for place, span in enumerate(outcomes.spans)])
        self.errors = Errors.of(jumps.variances)
        freedom = np.maximum(self.errors.blocks - 1, 1)
        if not options.bandwidth:
            freedom = np.minimum(freedom, self.errors.freedom)
        self.effect, self.centre = jumps.size, jumps.corrected
        self.se, robust_se = (
            self._widened(each, jumps.centring) for each in (self.errors.se, self.errors.robust_se)
        )
        self.reach = student_95(freedom) * robust_se + ROUNDING * abs(self.effect)
        if not options.bandwidth:
            self.reach = np.fmax(self.reach, self._least_reach(jumps.centring))
        move_se = self._weights.move_share[:, None, None] * robust_se
        self.move_z = np.where(abs(jumps.move) > 1e-9 * abs(self.centre), abs(jumps.move) / move_se, 0.0)
        if options.per_spike:
            self._find_net_spikes()
        del self._weights, self._blocking

    def _widened(self, se: np.ndarray, centring: np.ndarray) -> np.ndarray:
        """A jump's error, with what adjusting adds to it."""
        return np.sqrt((self._inflation * se) ** 2 + centring)

    def _least_reach(self, centring: np.ndarray) -> np.ndarray:
        """A floor under the interval's half-width, from the noise of the whole band.

        The robust error rests on the few windows nearest the threshold. Where an outcome is now and then very
        large, those often hold no large one, and then both the estimate and its error come out too small.
        """
        even_se = self.errors.witness_se / self._weights.witness_share[:, None, None]
        return Z_95 * self._widened(LEAST_NOISE * even_se, centring)

    def _of_targets(self, horizon: int, span: int) -> _Jumps:
        design, found = self._design, []
        batch, sides = design.batch, design.sides
        stage = design.first_stage
        if design.options.per_spike:
            net_spikes = design.adjusted(batch.net_spikes(sides, span)[:, None])
            stage = FirstStage(sides, net_spikes, np.ones(batch.size, bool), design.width, design.options)
        for targets, tile in batch.source.outcomes.tiles(sides.row, span):
            real = slice(targets.stop - targets.start)  # the other columns are padding
            found.append([part[..., real] for part in self._jumps(tile, stage, span)])
            if design.options.check:
                usual, counts = unusual(tile, sides, design.width)
                self.events[:, horizon, targets] = counts[:, real]
                self.usual_step[:, horizon, targets] = step(usual)[:, real]
        return _Jumps(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)))

    def _jumps(self, tile: OutcomeTile, stage: FirstStage | None, span: int) -> _Jumps:
        design, options, source = self._design, self._design.options, self._design.batch.source
        ratio = centring = np.zeros((design.batch.size, tile.width))
        if options.adjust or stage:  # then each unit has its own version of an outcome
            sharp = design.adjusted(tile.values[tile.place])
            if stage:
                sharp, ratio = stage.linearised(sharp)
            tile, centring = OutcomeTile.of(sharp.values), (sharp.centring**2).sum(axis=1)
        size, corrected, move, residuals = self._weights.apply(tile)
        # Traces carry over from window to window. A plain fit at a given bandwidth stays the textbook's.
        expected = "trace" in source.arrays and (options.adjust or not options.bandwidth)
        variances = self._blocking.variances(residuals, expected, source.outcomes.overlap(span))
        return _Jumps(ratio + size, ratio + corrected, move, variances, centring)

    def _find_net_spikes(self) -> None:
        design, spans = self._design, self._design.batch.source.outcomes.spans

        def net_spikes(span: int) -> _Jumps:
            return self._jumps(
                OutcomeTile.of(design.batch.net_spikes(design.sides, span)), design.first_stage, span
            )

        early_spans = np.minimum(np.maximum(spans // EARLY, 2), spans)
        if design.batch.source.outcomes.episodes:  # whose sums may be far shorter than their spans
            early_spans = np.minimum(early_spans, 2)
        found = {span: net_spikes(span) for span in {*spans, *early_spans}}
        jumps = _by_horizon([found[span] for span in spans])
        self.early_net_spikes = np.stack([found[span].size for span in early_spans], axis=1)
        self.net_spikes = jumps.size
        self.net_spikes_se = self._widened(Errors.of(jumps.variances).se, jumps.centring)


def _by_horizon(found: list[_Jumps]) -> _Jumps:
    """With an axis for the horizons before the last."""
    return _Jumps(*(np.stack(parts, axis=-2) for parts in zip(*found, strict=True)))
