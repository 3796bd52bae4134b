"""The bundled examples' measures, as medians over seeds, and imputation against column means."""

import tempfile
from typing import Any

import numpy as np
import pandas as pd

import somcli
from harness import ROOT, TRAINING_ONLY, markdown_table, progress

NARROW = {"training.radius.start": 1.77, "training.radius.end": 0.25}
MEASURES = {
    "quantization_error": "Mean distance",
    "squared_quantization_error": "Squared error",
    "explained_variance_percent": "Explained, %",
    "topographic_error": "Topographic",
    "kaski_lagus_error": "Kaski-Lagus",
    "error_rate": "Error rate",
    "refined_error_rate": "Refined",
}


def medians(name: str, n_seeds: int, settings: dict[str, Any]) -> list[str]:
    """On test rows, where the example has them."""
    progress(name)
    config = ROOT / "configs" / f"{name}.yaml"
    runs = [somcli.train(config, settings | {"seed": seed}) for seed in range(n_seeds)]
    scored = [[*run.metrics.values()][-1] for run in runs]
    return [
        f"{np.median([each[measure] for each in scored]):.4g}" if measure in scored[0] else ""
        for measure in MEASURES
    ]


def imputation_errors(seed: int, settings: dict[str, Any]) -> tuple[float, float]:
    """Root mean square error in cm, on a hidden tenth of Iris: ours, and of column means."""
    true = pd.read_csv(ROOT / "data" / "iris.csv").drop(columns="Species")
    hidden = np.random.default_rng(seed).random(true.shape) < 0.1
    holed = true.mask(hidden)
    run = somcli.train(holed, settings)
    run.map_to(run.path / "filled.csv", holed, impute=True)
    filled = pd.read_csv(run.path / "filled.csv"), holed.fillna(holed.mean())
    return tuple(np.sqrt(np.nanmean((each - true).to_numpy()[hidden] ** 2)) for each in filled)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bare = TRAINING_ONLY | {"output.dir": folder}
        lines = [
            [name + ", narrow" * bool(changes), n_seeds, *medians(name, n_seeds, bare | changes)]
            for name, n_seeds, changes in (
                ("iris", 30, {}),
                ("usarrests", 30, {}),
                ("colors", 5, {}),
                ("mnist-classic", 10, {}),
                ("mnist-classic", 10, NARROW),
                ("mnist", 10, {}),
            )
        ]
        print(markdown_table(["Example", "Seeds", *MEASURES.values()], lines))
        ours, means = np.median([imputation_errors(seed, bare) for seed in range(10)], axis=0)
        print(f"\nImputing Iris: {ours:.2f} cm, and {means:.2f} cm with column means")


if __name__ == "__main__":
    main()
