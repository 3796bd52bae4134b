"""Rebuild the pictures in docs/gallery: `python docs/build_gallery.py [PART]...`."""

import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from PIL import Image
from playwright.sync_api import sync_playwright

import somcli

ROOT = Path(__file__).resolve().parent.parent
GALLERY = ROOT / "docs" / "gallery"
SOM = Path(sysconfig.get_path("scripts")) / "som"

KINDS = {
    "iris": "training umatrix components boxes labels norm silhouette projection",
    "usarrests": "hits circular radar bars lines mapping superclasses dendrogram",
    "colors": "colors",
    "mnist": "images confusion",
}
SEGMENTS = ("Long terms", "Big spenders", "Indebted", "Small loans", "Settled")
# Each figure is kept after the tutorial's command that has this word.
TUTORIAL_FIGURES = {"train": "superclasses", "components": "components", "profiles": "profiles"}
SMOOTH = ("colors", "components", "norm", "umatrix")  # A palette would band their shades.
WITHOUT_BORDERS = ("colors", "mnist")


def som(*arguments: str | Path, cwd: Path | None = None) -> str:
    return subprocess.check_output([SOM, *arguments], cwd=cwd, encoding="utf-8")


def shrink(source: Path, target: Path) -> None:
    """Save a picture with a palette, which takes a third of the bytes."""
    with Image.open(source) as picture:
        picture.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(
            target, optimize=True
        )


def keep(run: Path, kind: str, name: str) -> None:
    source, target = run / "figures" / f"{kind}.png", GALLERY / f"{name}.png"
    if kind in SMOOTH:
        with Image.open(source) as picture:
            picture.convert("RGB").save(target, optimize=True)
    else:
        shrink(source, target)


def strip(name: str, panels: dict[str, tuple[somcli.Run, str]], borders: bool = False) -> None:
    """Draw figures side by side. Each title leads to a run and a kind of figure."""
    figure = Figure((3.1 * len(panels), 2.9), layout="constrained")
    axes = figure.subplots(1, len(panels))
    for ax, (title, (run, kind)) in zip(axes, panels.items(), strict=True):
        run.figure(kind, ax=ax, bare=True, borders=borders)
        ax.set(title=title, xlabel="", ylabel="", xticks=[], yticks=[])
        for legend in [*figure.legends, *ax.findobj(Legend)]:
            legend.set_visible(False)
    figure.savefig(path := GALLERY / f"{name}.png", dpi=100, bbox_inches="tight")
    shrink(path, path)


def shoppers() -> pd.DataFrame:
    """Return 450 made-up shoppers in three crowds."""
    centres = np.repeat([[27, 2400], [46, 5200], [64, 2900]], [180, 150, 120], axis=0)
    rows = np.random.default_rng(0).normal(centres, [4, 430])
    return pd.DataFrame(rows.round(1), columns=["age", "spend"])


def lesson(folder: Path) -> None:
    """Draw the pictures of how-it-works.md."""

    def train(settings: dict[str, object], table: pd.DataFrame | None = None) -> somcli.Run:
        usual = {"name": "shoppers", "grid.rows": 8, "grid.cols": 8, "output.figures": False}
        rows = shoppers() if table is None else table
        return somcli.train(rows, usual | settings | {"output.dir": str(folder)})

    def after(steps: int) -> somcli.Run:
        length = {"training.steps": steps} if steps else {"training.epochs": 0}
        return train({"training.init": "uniform", "training.algorithm": "online"} | length)

    steps = {f"{n:,} steps" if n else "Untrained": after(n) for n in (0, 30, 300, 30_000)}
    strip("how-learning", {title: (run, "projection") for title, run in steps.items()})

    run = train({})
    strip("how-units", {"Among the rows": (run, "projection"), "Laid flat": (run, "hits")})
    som("plot", run.path, "components", "umatrix", "--no-borders", "--dpi", "90")
    som("plot", run.path, "superclasses", "tree", "--dpi", "90")
    for kind in ("components", "umatrix", "superclasses", "tree"):
        keep(run.path, kind, f"how-{kind}")

    by_k = {f"k = {k}": (train({"superclass.k": k}), "superclasses") for k in (2, 3, 4)}
    strip("how-k", by_k, borders=True)
    grids = {f"{n} by {n}": train({"grid.rows": n, "grid.cols": n}) for n in (3, 8, 20)}
    strip("how-grid", {title: (run, "projection") for title, run in grids.items()})
    radii = {f"Ends at {end}": train({"training.radius.end": end}) for end in (2, 0.8, 0.1)}
    strip("how-radius", {title: (run, "projection") for title, run in radii.items()})

    crowds = np.repeat(["young", "middle-aged", "old"], [180, 150, 120])
    scales = {
        f"scale: {scale}": train(
            {"data.scale": scale, "data.label": "crowd"}, shoppers().assign(crowd=crowds)
        )
        for scale in ("auto", "none")
    }
    strip("how-scale", {title: (run, "labels") for title, run in scales.items()})


def tutorial(folder: Path) -> None:
    """Run the commands of tutorial.md, and renew its pictures and the output that it shows."""
    page, run = ROOT / "docs" / "tutorial.md", folder / "outputs" / "credit" / "001"

    def renewed(step: re.Match[str]) -> str:
        commands, shown = step.groups()
        printed = "".join(som(*shlex.split(line)[1:], cwd=folder) for line in commands.splitlines())
        for word, kind in TUTORIAL_FIGURES.items():
            if word in commands.split():
                keep(run, kind, f"tutorial-{kind}")
        if not shown:
            return step[0]
        # The page shows as many paragraphs as it did before, and no times.
        paragraphs = re.sub(r" in [\d.]+ s\b", "", printed).strip().split("\n\n")
        return step[0].replace(shown, "\n\n".join(paragraphs[: shown.count("\n\n") + 1]) + "\n")

    steps = re.compile(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
    page.write_text(steps.sub(renewed, page.read_text("utf-8")), "utf-8")


def examples(folder: Path) -> None:
    for example, kinds in KINDS.items():
        run = folder / example
        som("train", ROOT / "configs" / f"{example}.yaml", "--out", run, "--quiet")
        som("plot", run, *kinds.split(), *["--no-borders"] * (example in WITHOUT_BORDERS))
        for kind in kinds.split():
            keep(run, kind, f"{example}-{kind}")

    run = folder / "usarrests"
    som("superclass", run, "--method", "pam", "--k", "auto")
    som("plot", run, "scree")
    keep(run, "scree", "usarrests-scree-pam")


def countries(folder: Path) -> None:
    som("train", ROOT / "configs/countries.yaml", "--out", run := folder / "countries", "--quiet")
    som("plot", run, "paths", "--groups", "China,Rwanda,Norway,Brazil")
    som("plot", run, "groups", "--groups", "China,Rwanda,Norway")
    for kind in ("paths", "groups", "transitions"):
        keep(run, kind, f"countries-{kind}")


def customers(folder: Path) -> None:
    config, run = ROOT / "configs/customers.yaml", folder / "prices"
    features = "data.features=[Time, Age, Income, Assets, Amount]"
    settings = (features, "data.target=Price", "data.test=0.2")
    som("train", config, "--out", run, "--quiet", *(f"--set={each}" for each in settings))
    keep(run, "predictions", "customers-predictions")

    som("train", config, "--out", run := folder / "customers", "--quiet")
    som("superclass", run, *(f"--name={n}={name}" for n, name in enumerate(SEGMENTS, 1)))
    som("plot", run, "profiles", "--features", "Age,Seniority,Income,Debt,Amount,Time,Status=bad")
    som("plot", run, "tree")
    for kind in ("profiles", "tree"):
        keep(run, kind, f"customers-{kind}")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 1900})
        page.goto((run / "report.html").as_uri())
        page.screenshot(path=ROOT / "docs" / "report.png")


def main() -> None:
    parts = {part.__name__: part for part in (lesson, tutorial, examples, countries, customers)}
    GALLERY.mkdir(exist_ok=True)
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
