"""Tables with rows dropped, stray cells and labels given once: the right number, or a message."""

import numpy as np
import pandas as pd
import pytest

import snn_causal as sc

RANDOM = np.random.default_rng(0)
TRIAL, PLACE = np.divmod(np.arange(20_000), 5)
DRIVE = RANDOM.normal(size=20_000)
REWARD = ((DRIVE[1::5] > 0) + 0.3 * RANDOM.normal(size=4000))[TRIAL]  # 1 for a spike in the second row
KEPT = RANDOM.random(20_000) < 0.7


def episodes(**changes):
    return sc.as_trials(**{"drive": DRIVE, "reward": REWARD, "threshold": 0, "episode": TRIAL, **changes})


def is_near(found, truth):
    return (abs(found.effect.squeeze() - truth) < 4 * found.se.squeeze()).all() and found.se.max() < 0.2


def test_no_sum_crosses_dropped_rows():
    table = pd.DataFrame({"drive": DRIVE, "reward": np.roll(DRIVE > 0, 1) + 0.3 * REWARD[::-1]})
    whole, dropped = (sc.as_trials(drive=t.drive, reward=t.reward, threshold=0) for t in (table, table[KEPT]))
    for trials in (whole.isel(window=KEPT), dropped):
        assert is_near(sc.estimate(trials, horizon=2), 1)


def test_an_episode_with_a_gap_is_left_out():
    kept = KEPT | (PLACE == 0)
    assert is_near(sc.estimate(episodes().isel(window=kept | (PLACE == 4))), [0, 1, 0, 0, 0])


def test_a_simulated_episode_that_was_cut_is_left_out():
    trials = sc.simulate(sc.presets.two_neuron(episode=0.1), 100)
    cut, whole = (sc.estimate(trials.isel(window=slice(by, -by))) for by in (2, 5))
    np.testing.assert_allclose(cut.effect, whole.effect)


def test_a_stray_cell_does_not_turn_repeated_rewards_into_sums():
    rounded = np.where(np.arange(20_000) == 7, np.nextafter(REWARD, 9), REWARD)
    assert is_near(sc.estimate(episodes(reward=rounded)), [0, 1, 0, 0, 0])
    with pytest.raises(ValueError, match="the one from row 500 on has several"):
        episodes(episode=np.where(TRIAL == 101, 100, TRIAL))


@pytest.mark.parametrize("labels", [TRIAL % 2, np.array(["left", "right"])[TRIAL % 2]])
def test_a_stimulus_given_once_holds_for_its_episode(labels):
    once = pd.Series(labels).where(PLACE == 1)
    assert episodes(stimulus=once).identical(episodes(stimulus=labels))
