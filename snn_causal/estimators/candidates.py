"""For each neuron, the others that could cross their thresholds with it, found without trying all pairs."""

import numpy as np

ALL_PAIRS = 1024  # up to this many neurons, every other one is a candidate
KEY_BITS, NEARBY, KEPT = 32, 4, 64


def candidates(margins: np.ndarray) -> np.ndarray:
    """Over (neuron, candidate), from a sample of margins over (neuron, window).

    Neurons with nearly the same drive, or its opposite, are above their medians in the same windows, or in
    the others. So sorting by that pattern in a few windows puts them side by side.
    """
    neurons, windows = margins.shape
    margins = np.nan_to_num(margins[:, np.arange(-(-windows // KEY_BITS) * KEY_BITS) % windows])
    high = margins > np.median(margins, axis=1, keepdims=True)
    # Each key takes its windows from all along the run.
    bits = high.reshape(neurons, KEY_BITS, -1).transpose(0, 2, 1)
    keys = np.ascontiguousarray(np.packbits(bits, axis=2)).view(np.uint32)[..., 0]
    offsets = np.r_[-NEARBY:0, 1 : NEARBY + 1]
    found = []
    for key in keys.T:
        order = np.argsort(np.minimum(key, ~key), kind="stable")
        found.append(order[(np.argsort(order)[:, None] + offsets) % neurons])
    nearby = np.hstack(found)
    differing = sum(np.bitwise_count(key[:, None] ^ key[nearby]).astype(np.int16) for key in keys.T)
    distance = np.minimum(differing, high.shape[1] - differing)
    return np.take_along_axis(nearby, np.argsort(distance, axis=1, kind="stable")[:, :KEPT], axis=1)
