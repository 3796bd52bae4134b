from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import somcli
from figure_reading import words
from support import IRIS, refusal, som, train, write_csv


def visits():
    rng = np.random.default_rng(0)
    columns = {
        "site": np.repeat(["Korea, Rep.", "Chad", "Peru"], 20),
        "year": np.tile(np.arange(2000, 2020), 3),
        "kind": rng.choice(["a", "b"], 60),
        **{name: rng.normal(size=60).round(3) for name in ("x", "y", "price")},
    }
    settings = {"group": "site", "time": "year", "label": "kind", "target": ["price"]}
    return train(
        write_csv("visits.csv", columns),
        {f"data.{key}": value for key, value in settings.items()}
        | {"superclass.method": "ward", "superclass.k": 3},
    )


def test_plot_all_draws_every_kind_that_applies():
    run = visits()

    drawn = {Path(line).stem for line in som("plot", run, "all", "--dpi", 30).stdout.splitlines()}

    listed = {line.split()[0] for line in som("plot", "--list").stdout.splitlines()[1:]}
    assert listed - drawn == {"contrast", "drift", "scene", "images"}
    assert drawn == {path.stem for path in (run / "figures").glob("*.png")}


def test_groups_are_split_at_commas_unless_one_has_that_name():
    run = visits()

    som("plot", run, "paths", "--groups", "Korea, Rep.", "--groups", "Chad,Peru", "--format", "svg")

    svg = (run / "figures/paths.svg").read_text()
    assert all(name in svg for name in ("Korea, Rep.", "Chad", "Peru"))


def test_options_hold_when_a_figure_is_drawn_again():
    run = train(IRIS, {"superclass.k": 2})
    options = ["--size", "4x3", "--dpi", 50, "--bare", "--colormap", "magma", "--range", "-1,2"]
    som("plot", run, "umatrix", "hits", "--between", *options)
    before = (run / "figures/umatrix.png").read_bytes()

    som("superclass", run, "--k", 3)

    assert (run / "figures/umatrix.png").read_bytes() != before
    for kind in ("umatrix", "hits"):
        with Image.open(run / f"figures/{kind}.png") as picture:
            assert picture.size == (200, 150)


def test_advice_is_printed_and_names_the_option():
    rows = np.random.default_rng(0).normal(size=(9, 30))
    run = train(write_csv("wide.csv", {f"c{n}": row for n, row in enumerate(rows)}))

    assert "choose others with --features" in som("plot", run, "bars").stderr


def test_python_takes_the_same_options():
    run = somcli.Run.open(train(IRIS))

    figure = run.figure("components", features="Petal.*", title="Petals", size=(6, 3))

    assert "Petal.Length Petal.Width" in words(figure) and "Petals" in words(figure)
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["umatrx"], "did you mean umatrix? The kinds are training"),
        (["labels"], "needs rows with known classes"),
        (["bars", "--features", "Petal"], "no feature 'Petal'"),
        (["--format", "gif"], "png, svg, pdf"),
        (["hits", "--size", "big"], "--size is 'big', but must be a width and a height"),
        (["hits", "--colormap", "magma"], "does not take --colormap"),
        (["umatrix", "--colormap", "magmaa"], "did you mean magma"),
    ],
)
def test_a_mistake_names_what_is_valid_and_writes_nothing(arguments, message):
    run = train(IRIS)

    assert message in refusal("plot", run, *arguments)
    assert not list(run.glob("figures/*"))
