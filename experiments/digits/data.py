"""MNIST's four IDX files, packed or not."""

import gzip
import math
import struct
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

SIDE, CLASSES = 28, 10
MOST_IMAGES = 1_000_000
FEWEST_IMAGES = 60
_UNSIGNED_BYTES = 0x0800  # an IDX file starts with this plus its count of dimensions
_REMEDY = "download it again"


class Digits(NamedTuple):
    images: np.ndarray  # bytes over (image, row, column)
    labels: np.ndarray

    def part(self, which: slice) -> Digits:
        return Digits(self.images[which], self.labels[which])


def load(folder: Path, validate: bool = False) -> tuple[Digits, Digits]:
    """Images to train on and to score. With `validate`, the last sixth of the training set is scored."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder; give the one that holds MNIST's four IDX files")
    training = _digits(folder, "train")
    if not validate:
        return training, _digits(folder, "t10k")
    cut = len(training.labels) * 5 // 6
    return training.part(slice(cut)), training.part(slice(cut, None))


def _digits(folder: Path, split: str) -> Digits:
    pictures, answers = _find(folder, f"{split}-images", 3), _find(folder, f"{split}-labels", 1)
    images, labels = read_idx(pictures, (SIDE, SIDE)), read_idx(answers, ())
    if len(images) != len(labels):
        raise ValueError(
            f"{pictures} has {len(images)} images but {answers.name} has {len(labels)} labels;"
            " give files of the same set"
        )
    if labels.max() >= CLASSES:
        raise ValueError(f"{answers} has the label {labels.max()}; give labels of digits, from 0 to 9")
    if (images == images[0]).all():
        raise ValueError(f"{pictures} holds one image over and over; {_REMEDY}")
    return Digits(images, labels)


def _find(folder: Path, stem: str, rank: int) -> Path:
    """Some unpackers write a dot before "idx"."""
    names = [f"{stem}{joint}idx{rank}-ubyte{ending}" for ending in ("", ".gz") for joint in "-."]
    present = {path.name.lower(): path for path in folder.iterdir() if path.is_file()}
    for name in names:
        if name in present:
            return present[name]
    raise ValueError(f"{folder} has no file {names[0]} or {names[0]}.gz; put MNIST's four IDX files there")


def read_idx(path: Path, item: tuple[int, ...]) -> np.ndarray:
    """The bytes of an IDX file whose entries have the shape `item`."""
    header = struct.Struct(f">{2 + len(item)}I")
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            count = _count(path, file.read(header.size), header, item)
            size = count * math.prod(item)
            body = file.read(size + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is no whole gzip file ({error}); {_REMEDY}") from None
    if len(body) != size:
        fault = f"is cut short, at {len(body)} of" if len(body) < size else "goes on past"
        raise ValueError(f"{path} {fault} the {size} bytes that its header promises; {_REMEDY}")
    return np.frombuffer(body, np.uint8).reshape(count, *item)


def _count(path: Path, start: bytes, header: struct.Struct, item: tuple[int, ...]) -> int:
    if start.startswith(b"\x1f\x8b"):
        raise ValueError(f"{path} still holds gzip data; unpack it")
    if len(start) < header.size:
        raise ValueError(f"{path} is cut short, at {len(start)} bytes; {_REMEDY}")
    magic, count, *shape = header.unpack(start)
    if magic != _UNSIGNED_BYTES + 1 + len(item):
        kind = "images" if item else "labels"
        raise ValueError(f"{path} is no IDX file of {kind}: it starts with {start[:4].hex()}; {_REMEDY}")
    if tuple(shape) != item:
        raise ValueError(f"{path} has images of {shape[0]} × {shape[1]} pixels; give {SIDE} × {SIDE}")
    if not FEWEST_IMAGES <= count <= MOST_IMAGES:
        raise ValueError(f"{path} has {count:,} entries; give {FEWEST_IMAGES} to {MOST_IMAGES:,}")
    return count
