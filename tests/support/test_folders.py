"""A folder is never mixed, at whichever step its writer dies."""

import os
import shutil
from itertools import count

import pytest

from snn_causal.support.folders import claim

NAMES = ("numbers", "table", "picture")
OLD = dict.fromkeys(NAMES, "old")
NEW = {"numbers": "new", "table": "new"}  # the old picture has to go


def visible(folder):
    return {name: (folder / name).read_text() for name in NAMES if (folder / name).exists()}


def publish(folder, files):
    with claim(folder, NAMES) as claimed, claimed.publishing() as draft:
        for name, text in files.items():
            (draft / name).write_text(text)


def test_a_kill_at_any_step_leaves_no_mix_and_the_next_claim_makes_it_whole(tmp_path, monkeypatch):
    folder, numbers, copies = tmp_path / "out", count(), []
    publish(folder, OLD)
    (folder / "notes").write_text("mine")

    def copying_first(step):
        def copy_and_step(*arguments, **options):  # the copy is what a kill just now would leave
            copies.append(shutil.copytree(folder, tmp_path / str(next(numbers))))
            return step(*arguments, **options)

        return copy_and_step

    with monkeypatch.context() as patch:
        for name in ("rename", "unlink", "rmdir"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        publish(folder, NEW)
    assert visible(folder) == NEW
    assert {len(visible(copy)) for copy in copies} == {0, 1, 2, 3}
    for copy in copies:
        left = visible(copy)
        assert left.items() <= OLD.items() or left.items() <= NEW.items()
        with claim(copy, NAMES):
            assert visible(copy) == NEW or visible(copy) == left == OLD
        assert (copy / "notes").read_text() == "mine"
        assert not [path for path in copy.iterdir() if path.is_dir()]


def test_a_failed_write_leaves_the_old_files(tmp_path):
    publish(tmp_path, OLD)
    with pytest.raises(TypeError):
        publish(tmp_path, {"numbers": "new", "table": None})
    assert visible(tmp_path) == OLD


def test_a_second_writer_is_refused_until_the_first_has_ended(tmp_path):
    with claim(tmp_path, NAMES), pytest.raises(FileExistsError, match="another run is writing"):
        publish(tmp_path, NEW)
    publish(tmp_path, NEW)
    assert visible(tmp_path) == NEW
