import gzip
import pickle

import flowio
import numpy as np
import pytest

from format_files import write_fcs
from somcli.formats import fcs
from table_reading import contents, read, refusal

EVENTS = np.random.default_rng(0).integers(0, 1024, (40, 4)).astype(float)
CHANNELS = [{"N": "FSC-A"}, {"N": "FITC-A", "S": "CD3"}, {"N": "PE-A", "S": "NK1/1"}, {"N": "Time"}]
SPILL = "2,PE-A,FITC-A,1,0.25,0.1,1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.fcs"


@pytest.mark.parametrize("no_marker", [{}, {"S": " "}, {"S": ""}])
def test_columns_are_named_by_marker_and_time_is_no_feature(path, no_marker):
    found = read(write_fcs(path, EVENTS, [CHANNELS[0] | no_marker, *CHANNELS[1:]]))

    assert found.features == ["FSC-A", "CD3", "NK1/1"]
    assert found.rows == EVENTS[:, :3].tolist()
    assert (list(found.table.left_out), found.table.dtype) == (["Time"], np.float32)


def test_a_marker_on_several_channels_gets_their_detectors(path):
    channels = [{"N": "FITC-A", "S": "CD3"}, {"N": "FITC-H", "S": "CD3"}]

    assert read(write_fcs(path, EVENTS[:, :2], channels)).features == [
        "CD3 (FITC-A)",
        "CD3 (FITC-H)",
    ]


@pytest.mark.parametrize("types", ["<u2", ">u2", ">u4", ["<u2", "<u4", "<u2", "<u4"], ">f8"])
def test_amplification_gain_and_time_step_as_flowio_applies_them(path, monkeypatch, types):
    monkeypatch.setattr(fcs, "_BLOCK_BYTES", 100)
    extras = [{"G": 2.5}, {"E": "4,0"}, {"E": "4,0.1024"}, {"G": 3}]
    channels = [own | extra | {"R": 1024} for own, extra in zip(CHANNELS, extras, strict=True)]
    flags = 0 if types == ">f8" else 4096
    write_fcs(path, EVENTS + flags, channels, {"$TIMESTEP": 0.01}, types=types)
    found = read(path, features=["FSC-A", "CD3", "NK1/1", "Time"])

    np.testing.assert_allclose(found.values, flowio.FlowData(path).as_array(), rtol=1e-13)
    assert contents(pickle.loads(pickle.dumps(found.table)), 7, 31).rows == found.rows[7:31]


@pytest.mark.parametrize("keyword", ["SPILL", "$SPILLOVER"])
def test_compensation_is_on_request_and_new_data_follows(path, keyword):
    measured = EVENTS.copy()
    measured[:, [2, 1]] = EVENTS[:, [2, 1]] @ [[1, 0.25], [0.1, 1]]
    write_fcs(path, measured, CHANNELS, {keyword: SPILL}, types="<f8")
    found = read(path, compensate=True)

    np.testing.assert_allclose(found.values, EVENTS[:, :3], atol=1e-10)
    assert read(path).rows == measured[:, :3].tolist()
    assert read(path, found.table.layout).rows == found.rows
    assert read(path, found.table.layout, compensate=False).rows == measured[:, :3].tolist()


@pytest.mark.parametrize("seed", range(5))
def test_the_inverse_is_lapacks(seed):
    matrix = np.random.default_rng(seed).normal(size=(seed + 2, seed + 2))

    np.testing.assert_allclose(fcs._inverse(matrix), np.linalg.inv(matrix), rtol=1e-9)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "has no spillover matrix"),
        ({"$COMP": "2,1,0.1,0.03,1"}, "only a $COMP matrix"),
        ({"SPILL": "2,PE-A,FITC-A,1,1,1,1"}, "no inverse"),
        ({"SPILL": "2,PE-A,APC-A,1,0,0,1"}, "lacks the channel 'APC-A'"),
        ({"SPILL": "2,PE-A,FITC-A,1,0,0"}, "damaged"),
    ],
)
def test_a_matrix_that_cannot_be_used_matters_only_on_request(path, keywords, message):
    write_fcs(path, EVENTS, CHANNELS, keywords)

    assert message in refusal(path, compensate=True)
    assert len(read(path).rows) == 40


@pytest.mark.parametrize(
    "fault",
    [
        {"end_shift": 1},
        {"end_shift": -1},
        {"end_shift": 900},
        {"header_shift": -500},
        {"keywords": {"$BEGINDATA": " ", "$ENDDATA": " ", "$NEXTDATA": " "}},
        {"keywords": {"$BEGINANALYSIS": " ", "$ENDANALYSIS": 99_999}},
        {"keywords": {"$TIMESTEP": "1/100 s"}},
        {"keywords": {"$BEGINDATA": 4000}},
        {"keywords": {"$NEXTDATA": 9000}},
        {"keywords": {"$COM": "", "$TIMESTEP": " "}},
    ],
)
def test_the_slips_that_instruments_make(path, fault):
    assert read(write_fcs(path, EVENTS, CHANNELS, **fault)).rows == EVENTS[:, :3].tolist()


def test_a_compressed_file(path, save):
    packed = save(gzip.compress(write_fcs(path, EVENTS, CHANNELS).read_bytes()), "a.fcs.gz")

    assert read(packed).rows == EVENTS[:, :3].tolist()


def test_histograms_and_events_as_text_are_refused(path):
    assert "mode C" in refusal(write_fcs(path, EVENTS, CHANNELS, {"$MODE": "C"}))
    assert "types A32" in refusal(write_fcs(path, EVENTS, CHANNELS, {"$DATATYPE": "A"}))


def test_supplemental_keywords_and_a_header_with_blank_offsets(path):
    more = b"/$P1S/Size/"
    write_fcs(path, EVENTS, CHANNELS, {"$BEGINSTEXT": 3000, "$ENDSTEXT": 2999 + len(more)})
    content = bytearray(path.read_bytes())
    content[3000 : 3000 + len(more)], content[26:58] = more, b" " * 32
    path.write_bytes(content)
    found = read(path)

    assert (found.features[0], found.rows) == ("Size", EVENTS[:, :3].tolist())


def test_a_channel_may_have_a_type_of_its_own(path):
    channels = [CHANNELS[0], {"N": "Width", "DATATYPE": "I"}]
    write_fcs(path, EVENTS[:, :2], channels, types=["<f4", "<u4"])

    assert read(path).rows == EVENTS[:, :2].tolist()


def test_clocks_and_counters_are_no_features(path):
    channels = [{"N": "HDR-T"}, {"N": "HDR-CE"}, {"N": "T1", "TYPE": "Time"}, {"N": "TIM-3"}]

    assert read(write_fcs(path, EVENTS, channels)).features == ["TIM-3"]
