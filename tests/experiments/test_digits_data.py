import gzip
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.digits import commands, data, single
from tests.experiments.digit_files import blobs, idx, write

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"
GOOD = idx(blobs(300).images)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("rename", [str, str.upper, lambda name: name.replace("-idx", ".idx")])
def test_files_read_back_as_written(tmp_path, packed, rename):
    written = write(tmp_path, packed, rename)
    for found, expected in zip(data.load(tmp_path), written, strict=True):
        np.testing.assert_array_equal(found.images, expected.images)
        np.testing.assert_array_equal(found.labels, expected.labels)


def test_validation_is_held_out_of_the_training_set_and_needs_no_test_set(tmp_path):
    whole = write(tmp_path)[0]
    for path in tmp_path.glob("t10k*"):
        path.unlink()
    training, held = data.load(tmp_path, validate=True)
    assert len(held.labels) == 50
    np.testing.assert_array_equal(np.concatenate([training.images, held.images]), whole.images)


FAULTS = {
    "has no file train-images": (IMAGES, None),
    "cut short, at 0 bytes": (IMAGES, b""),
    "cut short, at 984 of the 235200": (IMAGES, GOOD[:1000]),
    "goes on past": (IMAGES, GOOD + b"\0"),
    "no IDX file of images": (IMAGES, b"<html><body>404 Not Found</body></html>"),
    "no IDX file of labels": (LABELS, GOOD),
    "still holds gzip": (IMAGES, gzip.compress(GOOD)),
    "no whole gzip file .Compressed": (f"{IMAGES}.gz", gzip.compress(GOOD)[:500]),
    "no whole gzip file .Not a": (f"{IMAGES}.gz", GOOD),
    "no whole gzip file .CRC": (f"{IMAGES}.gz", gzip.compress(GOOD)[:-8] + bytes(8)),
    "32 × 32 pixels": (IMAGES, idx(np.zeros((300, 32, 32), np.uint8))),
    "4,000,000,000 entries": (IMAGES, struct.pack(">4I", 0x803, 4 * 10**9, 28, 28)),
    "one image over and over": (IMAGES, idx(np.zeros((300, 28, 28), np.uint8))),
    "300 images but .* 100 labels": (LABELS, idx(np.zeros(100, np.uint8))),
    "the label 25": (LABELS, idx(np.full(300, 25, np.uint8))),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_file_ends_the_command_with_one_line(tmp_path, message):
    name, content = FAULTS[message]
    write(tmp_path, packed=name.endswith(".gz"))
    (tmp_path / name).unlink()
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SystemExit, match=message) as ending:
        commands.run(lambda: single.main(["--data", str(tmp_path)]))
    assert "\n" not in ending.value.code
    assert str(tmp_path) in ending.value.code


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ValueError, match="nowhere is not a folder"):
        data.load(tmp_path / "nowhere")


@given(packed=st.booleans(), share=st.floats(0, 0.999))
def test_a_file_cut_anywhere_is_refused(tmp_path_factory, packed, share):
    whole = idx(blobs(100).labels)
    whole = gzip.compress(whole) if packed else whole
    path = tmp_path_factory.getbasetemp() / f"cut{'.gz' * packed}"
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ValueError, match=r"cut short|no whole gzip"):
        data.read_idx(path, ())
