"""Rebuild the pictures in docs/gallery: `python docs/build_gallery.py`."""

import subprocess
import sysconfig
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
GALLERY = ROOT / "docs" / "gallery"
SOM = Path(sysconfig.get_path("scripts")) / "som"

KINDS = {
    "iris": "training umatrix components boxes labels norm silhouette projection",
    "usarrests": "hits circular radar bars lines mapping superclasses dendrogram",
    "colors": "colors",
    "mnist": "images confusion",
}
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


if __name__ == "__main__":
    main()
