"""Trains one Python peer inside its own environment, and prints its version and seconds.

Arguments: PEER ROWS.npy START.npy OUT SIDE EPOCHS RADIUS_START RADIUS_END RATE_START RATE_END SEED
"""

import sys
import time
from collections.abc import Callable
from importlib.metadata import version

import numpy as np

Training = Callable[[], np.ndarray]

peer, rows_path, start_path, out_path = sys.argv[1:5]
side, epochs = map(int, sys.argv[5:7])
radius_start, radius_end, rate_start, rate_end = map(float, sys.argv[7:11])
seed = int(sys.argv[11])
rows, start = np.load(rows_path), np.load(start_path)

# Each function imports its peer and converts the arrays, neither of which is timed.


def pyflowsom() -> Training:
    from pyFlowSOM import som

    data, nodes = (np.asfortranarray(each, dtype=np.float64) for each in (rows, start))
    rates, radii = (rate_start, rate_end), (radius_start, radius_end)
    return lambda: som(data, side, side, epochs, rates, radii, nodes=nodes, seed=seed)


def minisom() -> Training:
    from minisom import MiniSom

    def linear(first: float, last: float) -> Callable[[float, int, int], float]:
        return lambda _, step, steps: first + (last - first) * step / steps

    som = MiniSom(
        side, side, rows.shape[1], decay_function=linear(rate_start, rate_end),
        neighborhood_function="bubble", random_seed=seed,
    )  # fmt: skip
    # It has no argument for the initial weights, nor for a radius that falls below 1.
    som._weights = start.reshape(side, side, -1).astype(np.float64)
    som._sigma_decay_function = linear(radius_start, radius_end)

    def train() -> np.ndarray:
        som.train(rows, epochs * len(rows), random_order=True)
        return som.get_weights()

    return train


def fastersom() -> Training:
    from fastersom import SOM

    batch = 2**22 // max(side * side, rows.shape[1])  # Its best on a CPU.
    som = SOM(side, side, epochs, radius_start, radius_end, start, device="cpu", batch_size=batch)
    return lambda: som.fit(rows).weights_


def xpysom() -> Training:
    from xpysom import XPySom

    som = XPySom(side, side, rows.shape[1], radius_start, radius_end, std_coeff=1, xp=np)
    som._weights = start.reshape(side, side, -1)

    def train() -> np.ndarray:
        som.train(rows, epochs)
        return som.get_weights()

    return train


def somoclu() -> Training:
    from somoclu import Somoclu

    som = Somoclu(side, side, initialcodebook=start, compactsupport=False, std_coeff=1)

    def train() -> np.ndarray:
        som.train(rows, epochs, radius_start, radius_end, radiuscooling="exponential")
        return som.codebook

    return train


if __name__ == "__main__":
    prepare = {each.__name__: each for each in (pyflowsom, minisom, fastersom, xpysom, somoclu)}
    training = prepare[peer]()
    began = time.perf_counter()
    weights = training()
    seconds = time.perf_counter() - began
    weights.astype(np.float32).tofile(out_path)
    print(version(peer), seconds)
