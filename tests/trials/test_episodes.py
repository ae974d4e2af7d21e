import numpy as np
import pandas as pd
import pytest

import snn_causal as sc

NAN = np.nan


def built(episode, reward=None, **more):
    reward = np.zeros(len(episode)) if reward is None else reward
    return sc.as_trials(drive=np.arange(len(episode)), reward=reward, threshold=1, episode=episode, **more)


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ([2, 2, 2, -1, -1], [0, 0, 2, 0, -1]),
        ([2, NAN, NAN, NAN, -1], [0, 0, 2, 0, -1]),
        ([NAN, NAN, NAN, 3, 3], [NAN, NAN, NAN, 0, 3]),
        ([0, 0, 2, 0, 0], [0, 0, 2, 0, 0]),
        ([1, 0, 2, 4, 4], [1, 0, 2, 4, 4]),
    ],
)
def test_an_episodes_one_reward_arrives_in_its_last_row(given, stored):
    np.testing.assert_array_equal(built(list("aaabb"), given).reward[0], stored)


def test_a_gap_lies_within_an_episode_or_between_two():
    trials = built([None, "a", None, "a", "", "b"], np.ones(6))
    assert trials.episode[0].values.tolist() == [-1, 0, 0, 0, -1, 1]
    np.testing.assert_array_equal(trials.reward[0], [NAN, 0, 0, 1, NAN, 1])


def test_labels_may_come_back_only_in_another_session():
    assert built([1, 2, 2, 2, 1], cluster=list("xxyyy")).episode[0].values.tolist() == [0, 1, 2, 2, 3]
    with pytest.raises(ValueError, match="episode 1 comes back after another"):
        built([1, 2, 1, 2])


def test_episodes_are_matched_by_label_and_stored_with_the_window(tmp_path):
    labels = pd.Series(["late", "early", "early"], [2, 0, 1])
    trials = sc.as_trials(
        drive=pd.Series([0, 1, 2]), reward=[1, 1, 5], threshold=1, episode=labels, window="20 ms"
    )
    sc.save_trials(trials, tmp_path / "trials.nc")
    stored = sc.load_trials(tmp_path / "trials.nc")
    assert stored.episode[0].values.tolist() == [0, 0, 1]
    assert stored.attrs["window"] == 0.02


@pytest.mark.parametrize("window", [0, -1, "2 mV", [1, 2], True, NAN])
def test_bad_windows(window):
    with pytest.raises(ValueError, match="window is"):
        built([1, 1], window=window)
