"""Time som beside other SOM libraries on the same work, and write Markdown tables to stdout."""

import argparse
import timeit
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from contenders import SCORED_ROWS, Result, errors, starting_weights, train_ours, train_peer
from harness import hardware, markdown_table, progress
from workloads import WORKS, Work

ROUNDS = 3
QUICK_SHORTENING = 50
HEADER = [
    "Tool", "Training, s", "Process, s", "Peak, MB", "Quantization error", "Topographic error",
    "som is faster by", "som's errors against it",
]  # fmt: skip
NOTES = f"""\
- All start from the same sampled rows and follow the same schedules. One piece of code scores
  them, on the first {SCORED_ROWS:,} rows. The tools alternate for {ROUNDS} rounds, each with its
  own seed. Times are those of the fastest round, and errors are medians.
- Training leaves out reading the rows. For som it includes initialisation and history, and its
  process also maps and scores every row and writes a run folder. The training of fastersom and
  somoclu ends with a pass that maps the rows, which cannot be turned off.
- ≈ marks a time scaled up from a shorter run. Memory and errors on that line are the shorter
  run's, and its last column compares them with a run of som that is as short.
- Online, each tool draws its own order of rows. MiniSom shuffles where the others draw with
  replacement, and pyFlowSOM's generator can reach only 32,768 different rows.
- On a torus, kohonen spends seconds on its table of grid distances, and its training includes that.
- The last column says "worse" past 3 % in quantization error, or 0.02 in topographic error."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help=f"do 1/{QUICK_SHORTENING} of each work"
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=WORKS,
        default=WORKS,
        metavar="WORK",
        help=f"any of {', '.join(WORKS)}",
    )
    options = parser.parse_args()

    print(f"{hardware()}\n")
    epochs = []
    for name in options.only:
        work = WORKS[name]
        if options.quick:
            work = replace(
                work.shortened(QUICK_SHORTENING), peers=work.peers + work.slow_peers, slow_peers=()
            )
        progress(work.title)
        ours, lines = race(work)
        print(f"### {work.title}\n\n{markdown_table(HEADER, lines)}\n", flush=True)
        if work.algorithm == "batch":
            epoch, product = ours.seconds / work.epochs, product_seconds(work)
            epochs.append(
                [name, f"{epoch * 1e3:.1f}", f"{product * 1e3:.1f}", f"{epoch / product:.2f}"]
            )
    if epochs:
        header = ["Work", "som's epoch, ms", "Product, ms", "Ratio"]
        print("### A batch epoch against the float32 product of rows and weights\n")
        print(f"{markdown_table(header, epochs)}\n")
    print(NOTES)


def race(work: Work) -> tuple[Result, list[list[str]]]:
    """Our result, and a line of the table for us and for each peer."""
    rounds = []
    for seed in range(ROUNDS):
        seeded = replace(work, seed=seed)
        start = starting_weights(seeded)
        rounds.append([train_ours(seeded), *(train_peer(p, seeded, start) for p in work.peers)])
    (ours, our_errors), *rivals = (over_rounds(work, each) for each in zip(*rounds, strict=True))
    lines = [[*_figures(ours, our_errors), "", ""]]
    lines += [_peer_line(result, theirs, ours.seconds, our_errors) for result, theirs in rivals]
    if work.slow_peers:
        short = work.shortened(work.shortening)
        start, our_errors = starting_weights(short), errors(short, train_ours(short).weights)
        for peer in work.slow_peers:
            result = train_peer(peer, short, start)
            theirs = errors(short, result.weights)
            lines.append(_peer_line(result, theirs, ours.seconds, our_errors, work.shortening))
    return ours, lines


def over_rounds(work: Work, results: Sequence[Result]) -> tuple[Result, tuple[float, float]]:
    """The fastest round and the median errors: online, any tool folds a cluster on some seeds."""
    quantization, topographic = np.median([errors(work, each.weights) for each in results], axis=0)
    return min(results, key=lambda result: result.seconds), (quantization, topographic)


def product_seconds(work: Work) -> float:
    """Rows times weights with NumPy's BLAS on all cores, at the best of three block sizes."""
    rows = np.load(work.path)
    weights = np.ones((work.n_features, work.side**2), np.float32)
    out = np.empty((16384, work.side**2), np.float32)

    def multiply(size: int) -> None:
        for first in range(0, len(rows), size):
            block = rows[first : first + size]
            np.matmul(block, weights, out=out[: len(block)])

    return min(
        min(timeit.repeat(partial(multiply, size), number=1, repeat=2))
        for size in (256, 2048, 16384)
    )


def _figures(result: Result, scores: tuple[float, float], scale: int = 1) -> list[str]:
    mark = "≈ " if scale > 1 else ""
    return [
        result.name + (f" (1/{scale} of the work)" if scale > 1 else ""),
        f"{mark}{result.seconds * scale:.2f}",
        f"{mark}{result.process.seconds + result.seconds * (scale - 1):.1f}",
        f"{result.process.peak_bytes / 1e6:,.0f}",
        f"{scores[0]:#.4g}",
        f"{scores[1]:.3f}",
    ]


def _peer_line(
    result: Result,
    theirs: tuple[float, float],
    our_seconds: float,
    ours: tuple[float, float],
    scale: int = 1,
) -> list[str]:
    quantization, topographic = ours[0] / theirs[0] - 1, ours[1] - theirs[1]
    verdict = ", worse" if quantization > 0.03 or topographic > 0.02 else ""
    return [
        *_figures(result, theirs, scale),
        f"{'≈ ' * (scale > 1)}{result.seconds * scale / our_seconds:.1f}×",
        f"{quantization:+z.1%}, {topographic:+z.3f}{verdict}",
    ]


if __name__ == "__main__":
    main()
