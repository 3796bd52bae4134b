"""configs/mnist.yaml on Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), from its IDX files."""

import json

from harness import FASHION, ROOT, SOM, hardware, markdown_table, measure, train


def files(part: str) -> tuple[str, str]:
    return f"{FASHION}/{part}-images-idx3-ubyte.gz", f"{FASHION}/{part}-labels-idx1-ubyte.gz"


def main() -> None:
    (images, labels), (test_images, test_labels) = files("train"), files("t10k")
    data = {"path": images, "label_path": labels, "drop_labels": [], "test": None}
    run = train(ROOT / "configs" / "mnist.yaml", {"data": data, "training.epochs": 5})
    scoring = measure(
        [SOM, "evaluate", run.folder, test_images, "--label-path", test_labels, "--json"]
    )
    lines = []
    for command, process, measures in (
        ("train", run.process, json.loads((run.folder / "metrics.json").read_text())["train"]),
        ("evaluate", scoring, json.loads(scoring.stdout)["data"]),
    ):
        errors = (f"{measures[name]:.1%}" for name in ("error_rate", "refined_error_rate"))
        cost = f"{process.seconds:.1f}", process.peak_bytes // 10**6
        lines.append([f"`som {command}`", f"{measures['rows']:,}", *errors, *cost])
    header = ["Command", "Images", "Error", "Refined error", "Seconds", "Peak, MB"]
    print(f"{hardware()}\n\n{markdown_table(header, lines)}")


if __name__ == "__main__":
    main()
