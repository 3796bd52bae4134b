import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from somcli import load_config
from somcli.config import loading
from somcli.config.loading import config_text, parse_overrides
from somcli.config.schema import Config
from somcli.errors import InputError
from somcli.starter import SCHEMA_FILE, schema
from support import ROOT

BASE = "data: {path: a.csv}\n"


def load(text, *assignments, encoding="utf-8"):
    Path("c.yaml").write_bytes(text.encode(encoding))
    return load_config(Path("c.yaml"), parse_overrides(assignments))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("training: {epoch: 3}", "unknown key training.epoch; did you mean training.epochs?"),
        ("grid: {epochs: 3}", "did you mean training.epochs?"),
        ("grid: {zzz: 3}", "the keys there are grid.cols, grid.distance"),
        ("grid.rows: 3", "write grid.rows as nested keys"),
        ("superclass: {metod: ward}", "did you mean superclass.method?"),
        ("grid: {rows: 0}", "grid.rows is 0, but should be greater than or equal to 1"),
        ("grid: {rows: true}", "grid.rows is true, but should be a whole number"),
        ("grid: {rows: 2.5}", "grid.rows is 2.5"),
        ("grid: {topology: hex}", "'hexagonal' or 'rectangular'"),
        ("grid: {rows: 5, toroidal: true}", "even number of rows, but grid.rows is 5"),
        ("grid: {distance: chebyshev}", "needs grid.topology: rectangular"),
        ("grid: {rows: 5000, cols: 5000}", "25,000,000 units is past the limit"),
        ("training: {algorithm: batch, steps: 9}", "steps cannot be used with algorithm: batch"),
        ("training: {epochs: 1, steps: 9}", "both set"),
        ("training: {radius: 3}", "a section with keys among decay, end, start"),
        ("training: {radius: {end: 0, decay: inverse}}", "needs positive ends, but end is 0"),
        ("training: {learning_rate: {start: 2}}", "training.learning_rate.start is 2"),
        ("training: {tolerance: 1e999}", "finite"),
        ("training: {init: pac}", "'pca', 'pca_sample'"),
        ("superclass: {k: some}", "superclass.k is 'some'"),
        ("superclass: {distance: manhattan}", "euclidean distance only"),
        ("compute: {memory: lots}", "such as 2GB"),
        ("name: ../x", "plain folder name"),
        ("seed: 1\nseed: 2", "line 3: seed is already set on line 2"),
        ("grid:\n\trows: 2", "line 3: a tab"),
        ("seed: !!python/object/apply:os.getpid []", "line 2"),
        ("x: " + "[" * 50 + "]" * 50, "limit of 20 levels"),
        ("x: &x [*x]", "limit of 200,000 values"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "aliases",
        ),
        ("```\nseed: 1", "line 2: a line of backticks"),
        ('name: "C:\\Users\\é"', "single quotes"),
        ('name: "é\\data"', "single quotes"),
        ("name: éé\ngrid:\n\trows: 2", "line 4: a tab"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_the_place_the_value_and_the_remedy(text, message):
    with pytest.raises(InputError, match=r"^c\.yaml") as error:
        load(BASE + text)

    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"), [("", "holds no settings"), ("seed: 1", "data.path is required")]
)
def test_a_config_needs_a_data_path(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("transform: [{apply: lg}]", "data.transform.apply is 'lg', but should be 'log'"),
        ("transform: [{apply: log, column: a}]", "did you mean data.transform.columns?"),
        ("transform: [{columns: a}]", "data.transform.apply is required"),
        ("layers: {nir: {columns: a, weight: 0}}", "data.layers.nir.weight is 0"),
        ("layers: {nir: {column: a}}", "did you mean data.layers.nir.columns?"),
        ("layers: {nir: [a]}", "a section with keys among columns, weight"),
        ("describe: [{from: a}]", "data.describe: each entry should be a name, a glob, or a range"),
        ("describe: [{from: a, until: b}]", "data.describe: each entry should be"),
    ],
)
def test_a_mistake_within_a_list_or_a_named_section_names_its_key(data, message):
    with pytest.raises(InputError) as error:
        load(f"data: {{path: a.csv, {data}}}")

    assert message in str(error.value).splitlines()[0]


def test_a_file_far_too_large_for_a_config_is_refused(monkeypatch):
    monkeypatch.setattr(loading, "MAX_BYTES", 1000)

    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        load(BASE + "#" * 1000)


def test_a_config_that_lists_the_most_columns_reads_back():
    names = tuple(f"a rather long name for column {number}" for number in range(100_000))
    config = Config(data={"path": "a.csv", "features": names})

    assert load(config_text(config, Path())).data.features == names


def test_values_are_read_as_people_mean_them():
    config = load(
        "data: {path: a.csv, id: no, label: 007, missing: NULL,\n"
        "  features: [1.10, 2020, 2020-01-01]}\n"
        "grid: {toroidal: yes}\ntraining: {tolerance: 1e-3, steps: 1e4}\noutput:\n"
    )

    assert (config.data.id, config.data.label, config.data.missing) == ("no", "007", ("NULL",))
    assert config.data.features == ("1.10", "2020", "2020-01-01")
    assert (config.grid.toroidal, config.training.tolerance, config.training.steps) == (
        True,
        1e-3,
        10_000,
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["Größe", "é", "ab"])
def test_a_config_reads_alike_however_it_was_saved(encoding, label):
    text = f"data:\r\n  path: a.csv\r\n  label: {label}\r\n"

    assert load(text, encoding=encoding).data.label == label


@pytest.mark.parametrize("label", ["CO₂", "µg/m³", "温度", "Ωmega €"])
def test_valid_utf_8_is_read_as_utf_8(label):
    assert load(f"data:\n  path: a.csv\n  label: {label}\n").data.label == label


def test_paths_in_the_file_are_relative_to_it_and_overrides_to_the_working_directory():
    Path("deep").mkdir()
    Path("deep/c.yaml").write_text("data: {path: a.csv, test: {path: [../b.csv]}}")

    data = load_config(Path("deep/c.yaml"), {"data.label_path": "y.csv"}).data

    assert (data.path, data.test.path) == ((Path("deep/a.csv"),), (Path("b.csv"),))
    assert data.label_path == Path("y.csv")


def test_set_takes_dotted_keys_and_yaml_values():
    config = load(
        BASE + "superclass: false",
        "training.radius={start: 3}",
        "training.radius.end=1e-1",
        "superclass.k=4",
        "data.decimal=,",
        "data.feature_weights.Sepal.Length=2",
    )

    assert (config.training.radius.start, config.training.radius.end) == (3, 0.1)
    assert (config.superclass.k, config.data.decimal) == (4, ",")
    assert config.data.feature_weights == {"Sepal.Length": 2}


def test_a_saved_config_reads_back_equal():
    names = '["007", "1e3", "no", "null", "a: b", "é\\u2028", " x", "1_000", "-0", "<<", "+5"]'
    config = load(f"data: {{path: a.csv, features: {names}}}\ntraining: {{tolerance: 1e-7}}")

    assert load(config_text(config, Path())) == config


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.stem)
def test_the_examples_fit_the_schema_that_editors_use(path):
    stored = (path.parent / SCHEMA_FILE).read_text(encoding="utf-8")

    assert stored == schema(), f"renew it with: som schema > configs/{SCHEMA_FILE}"
    jsonschema.validate(yaml.safe_load(path.read_text(encoding="utf-8")), json.loads(stored))


def test_the_schema_catches_a_typo_and_a_value_out_of_range():
    for wrong in ({"grid": {"row": 2}}, {"grid": {"rows": 0}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"data": {"path": "a"}} | wrong, json.loads(schema()))


def test_a_section_given_by_set_changes_only_the_keys_that_it_names():
    text = "data: {path: a.csv, feature_weights: {a: 2}}\ngrid: {topology: rectangular, rows: 9}"

    config = load(text, "grid={rows: 3, cols: 4}", "data.feature_weights={b: 3}", "output.dir=~/x")

    assert (config.grid.topology, config.grid.rows, config.grid.cols) == ("rectangular", 3, 4)
    assert config.data.feature_weights == {"b": 3}
    assert config.output.dir == Path.home() / "x"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed:\xa01\nname: a", "line 2 has a no-break space"),
        ("training: {tolerance: '0.2'}", "quotes"),
    ],
)
def test_slips_that_are_hard_to_see_are_named(text, message):
    with pytest.raises(InputError, match=message):
        load(BASE + text)
