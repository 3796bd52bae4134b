import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import somcli
from support import IRIS, QUICK, blobs, results, som, table, train, weights_of


def test_a_data_frame_gives_the_run_of_its_file():
    settings = QUICK | {"data.label": "Species"}
    frame = pd.read_csv(IRIS)

    run = somcli.train(frame, settings, out="mine")

    assert results(run.path) == results(train(IRIS, settings))
    assert run.evaluate(frame) == {"data": run.metrics["train"]}
    printed = table(som("map", run.path, IRIS).stdout)
    assert run.map(frame)["unit"].astype(str).tolist() == printed["unit"]
    assert run.map(IRIS)["predicted"].tolist() == printed["predicted"]
    assert isinstance(somcli.Run.open("mine").figure("labels"), Figure)


def test_an_array_takes_its_labels_apart():
    rows, which = blobs(60)

    run = somcli.train(rows, QUICK, labels=which)

    assert run.evaluate(rows, labels=which)["data"]["error_rate"] == 0
    assert "superclass" not in run.map(rows)
    assert run.superclass(k=3).k == run.map(rows)["superclass"].nunique() == 3
    with pytest.raises(somcli.InputError, match="in memory"):
        run.verify()


def test_mistakes_raise_input_error():
    with pytest.raises(somcli.InputError, match=r"did you mean grid\.rows"):
        somcli.train(np.eye(3), {"grid.row": 2})


@parametrize_with_checks([somcli.SelfOrganizingMap(2, 3, algorithm="online", epochs=3)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_the_estimator_trains_as_the_command_does_and_fits_in_a_pipeline():
    frame = pd.read_csv(IRIS)
    rows, species = frame.drop(columns="Species"), frame["Species"]
    estimator = somcli.SelfOrganizingMap(4, 3, algorithm="batch", epochs=5)

    pipeline = make_pipeline(estimator, LogisticRegression(max_iter=1000)).fit(rows, species)

    assert pipeline.score(rows, species) > 0.85
    assert np.array_equal(estimator.weights_, weights_of(train(IRIS)))
    assert np.array_equal(estimator.transform(rows).argmin(axis=1), estimator.predict(rows))


def test_the_estimators_weights_keep_their_columns_beside_a_wholly_missing_one():
    rows = np.column_stack([np.full(30, np.nan), blobs(30)[0] + [100, 200, 300]])

    weights = somcli.SelfOrganizingMap(2, 2, epochs=5).fit(rows).weights_

    assert np.isnan(weights[:, 0]).all()
    assert np.allclose(weights[:, 1:], [100, 200, 300], atol=25)
    with pytest.raises(somcli.InputError, match="not for the estimator"):
        somcli.SelfOrganizingMap(settings={"data.missing": [-999]}).fit(rows)


def test_mapped_rows_keep_their_frames_index():
    frame = pd.read_csv(IRIS)

    assert somcli.train(frame, QUICK).map(frame[5:8]).index.tolist() == [5, 6, 7]
