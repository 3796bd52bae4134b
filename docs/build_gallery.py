"""Rebuild the pictures in docs/gallery: `python docs/build_gallery.py`."""

import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
GALLERY = ROOT / "docs" / "gallery"
SOM = Path(sysconfig.get_path("scripts")) / "som"

KINDS = {
    "iris": "training umatrix components boxes labels norm silhouette projection",
    "usarrests": "hits circular radar bars lines mapping superclasses dendrogram",
    "colors": "colors",
    "mnist": "images confusion",
}
SEGMENTS = ("Young", "Big spenders", "Indebted", "Small loans", "Settled")
WITHOUT_BORDERS = ("colors", "mnist")


def som(*arguments: str | Path) -> None:
    subprocess.run([SOM, *arguments], check=True, stdout=subprocess.DEVNULL)


def keep(run: Path, kind: str, name: str) -> None:
    with Image.open(run / "figures" / f"{kind}.png") as picture:
        picture.convert("RGB").save(GALLERY / f"{name}.png", optimize=True)


def main() -> None:
    GALLERY.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for example, kinds in KINDS.items():
            run = Path(folder) / example
            som("train", ROOT / "configs" / f"{example}.yaml", "--out", run, "--quiet")
            som("plot", run, *kinds.split(), *["--no-borders"] * (example in WITHOUT_BORDERS))
            for kind in kinds.split():
                keep(run, kind, f"{example}-{kind}")

        run = Path(folder) / "usarrests"
        som("superclass", run, "--method", "pam", "--k", "auto")
        som("plot", run, "scree")
        keep(run, "scree", "usarrests-scree-pam")

        run = Path(folder) / "countries"
        som("train", ROOT / "configs/countries.yaml", "--out", run, "--quiet")
        som("plot", run, "paths", "--groups", "China,Rwanda,Norway,Brazil")
        som("plot", run, "groups", "--groups", "China,Rwanda,Norway")
        for kind in ("paths", "groups", "transitions"):
            keep(run, kind, f"countries-{kind}")

        customers(Path(folder))


def customers(folder: Path) -> None:
    config, run = ROOT / "configs/customers.yaml", folder / "prices"
    features = "data.features=[Time, Age, Income, Assets, Amount]"
    settings = (features, "data.target=Price", "data.test=0.2")
    som("train", config, "--out", run, "--quiet", *(f"--set={each}" for each in settings))
    keep(run, "predictions", "customers-predictions")

    som("train", config, "--out", run := folder / "customers", "--quiet")
    som("superclass", run, *(f"--name={n}={name}" for n, name in enumerate(SEGMENTS, 1)))
    som("plot", run, "profiles", "--features", "Age,Seniority,Income,Debt,Amount,Time,Status=bad")
    keep(run, "profiles", "customers-profiles")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 1900})
        page.goto((run / "report.html").as_uri())
        page.screenshot(path=ROOT / "docs" / "report.png")


if __name__ == "__main__":
    main()
