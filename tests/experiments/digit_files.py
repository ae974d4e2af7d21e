"""Small generated images, written as IDX files."""

import gzip
import struct

import numpy as np

from experiments.digits.data import Digits


def blobs(count, seed=0):
    """Each class is its own five of sixteen squares, under speckle."""
    patterns = np.random.default_rng(0).permuted(np.tile(np.arange(16) < 5, (10, 1)), axis=1)
    labels = (np.arange(count) % 10).astype(np.uint8)
    clean = patterns[labels].reshape(-1, 4, 4).repeat(7, axis=1).repeat(7, axis=2)
    kept = np.random.default_rng(seed).random(clean.shape) < 0.7
    return Digits((255 * clean * kept).astype(np.uint8), labels)


def idx(array):
    return struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def write(folder, packed=False, rename=str):
    sets = {"train": blobs(300, 1), "t10k": blobs(100, 2)}
    for split, digits in sets.items():
        for name, array in (("images-idx3", digits.images), ("labels-idx1", digits.labels)):
            path = folder / rename(f"{split}-{name}-ubyte{'.gz' * packed}")
            path.write_bytes(gzip.compress(idx(array)) if packed else idx(array))
    return list(sets.values())
