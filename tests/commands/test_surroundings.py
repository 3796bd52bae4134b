"""`som` among other processes, pipes, full disks and strangers' files."""

import io
import pty
import resource
import subprocess
import sys
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from somcli.cli import terminal
from somcli.core.search import Search
from somcli.runs.folder import next_numbered
from support import (
    COMMANDS,
    IRIS,
    blobs,
    read_json,
    refusal,
    results,
    save,
    som,
    start,
    train,
    write_config,
)


def test_help_loads_no_numerical_library():
    process = start("train", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in process.communicate()[1].splitlines()}

    assert "typer" in imported
    assert not imported & {"numpy", "numba", "pandas", "pyarrow", "scipy", "matplotlib"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_examples_in_its_help(command):
    assert f"  som {command} " in som(command, "--help").stdout


def test_the_shell_completes_commands():
    words = {"_SOM_COMPLETE": "complete_bash", "COMP_WORDS": "som sw", "COMP_CWORD": "1"}

    assert start(env=words).communicate()[0].split() == ["sweep"]


def test_parallel_runs_never_share_a_folder():
    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(next_numbered, [Path("many")] * 200))) == 200
    config = write_config(IRIS)
    processes = [start("train", config) for _ in range(4)]

    assert [process.communicate() and process.returncode for process in processes] == [0] * 4
    runs = sorted(Path("outputs/map").iterdir())
    assert [run.name for run in runs] == ["001", "002", "003", "004"]
    assert all(results(run) == results(runs[0]) for run in runs)


def test_a_closed_pipe_ends_quietly():
    data = save("rows.npy", blobs(50_000)[0])
    with start("map", train(data), data) as process:
        process.stdout.readline()
        process.stdout.close()

        assert "rror" not in process.stderr.read()
        assert process.wait() == 0


def test_a_closed_pipe_stops_no_training_and_hides_no_failed_check():
    configs = write_config(IRIS, name="a"), write_config(IRIS, name="b")
    gate = ("evaluate", "outputs/b", "--require", "train.rows<1")
    for command, status in ((("train", *configs), 0), (gate, 1)):
        with start(*command, stderr=subprocess.STDOUT) as process:
            process.stdout.close()

            assert process.wait() == status


def test_an_unexpected_error_is_short_and_is_no_failed_check(monkeypatch):
    def fail(*_):
        raise RuntimeError("can't start new thread\nand much more")

    monkeypatch.setattr(Search, "find", fail)

    short = som("train", write_config(IRIS), status=3).stderr
    monkeypatch.setenv("SOM_TRACEBACK", "1")
    full = som("train", "map.yaml", status=3).stderr

    assert "error: unexpected RuntimeError: can't start new thread\nTo see" in short
    assert "SOM_TRACEBACK=1" in short
    assert ("Traceback" in short, "Traceback" in full) == (False, True)


def test_a_full_disk_fails_the_run_and_harms_no_other():
    data = save("rows.npy", blobs(20_000)[0])
    earlier = train(data)
    before = results(earlier)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    process = start("train", "map.yaml", preexec_fn=small_disk)
    _, errors = process.communicate()

    assert (process.returncode, "Traceback" in errors) == (3, False)
    failed = earlier.with_name("002")
    assert read_json(failed, "run.json")["state"] == "failed"
    assert {path.name for path in failed.glob("[!.]*")} == {"config.yaml", "run.json"}
    assert results(earlier) == before


def test_an_output_folder_that_cannot_be_made_is_named():
    Path("outputs").write_text("a file")

    assert "outputs" in som("train", write_config(IRIS), status=3).stderr


def test_kernels_run_where_no_cache_folder_is_writable():
    code = (
        "import numba.core.caching as c; c.CacheImpl._locator_classes = []\n"
        "import numpy as np; from somcli.core import compiling, pca\n"
        "with compiling.when_compiling(lambda: print('compiling')):\n"
        "    print(pca.principal_components(np.array([[0.0], [2.0]])).components[0, 0])"
    )

    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )

    assert printed.stdout.split() == ["compiling", "1.0"]


def test_progress_is_a_bar_on_a_terminal_and_plain_lines_in_a_log(monkeypatch, capsys):
    clock = iter(range(0, 10_000, 20))
    monkeypatch.setattr(terminal, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))

    def work(listener):
        with listener.task("Training", 4) as advance:
            advance(1)

    work(terminal.TerminalListener(quiet=True))
    work(terminal.TerminalListener())
    assert capsys.readouterr().err == "Training: 25%, 0:01:00 left\n"
    screen, line = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with open(line, "w", encoding="utf-8") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        work(terminal.TerminalListener())
        print("\nend", file=stream, flush=True)
        with open(screen, encoding="utf-8") as lines:  # One read may get only the first bytes.
            shown = "".join(iter(lines.readline, "end\n"))
    assert "━" in shown
    assert "0:01:00 left" in shown


def test_a_large_map_never_holds_rows_by_units_or_units_by_units():
    data = save("rows.npy", np.random.default_rng(0).random((20_000, 2)))
    settings = {"grid.rows": 115, "grid.cols": 115, "training.epochs": 2}
    train(IRIS)  # Compiling takes memory too.
    tracemalloc.start()

    run = train(data, settings)
    som("map", run, data), som("evaluate", run, data)

    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 115**4 / 2


def rewritten(model, **changes):
    arrays = dict(np.load(model)) | changes
    np.savez(model, **{name: array for name, array in arrays.items() if array is not None})


class RunsCode:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "upgrade somcli"),
        ({"weights": None}, "damaged"),
        ({"weights": np.zeros((2, 2), "f4")}, "damaged"),
        ({"weights": np.full((12, 4), np.nan, "f4")}, "damaged"),
        ({"weights": np.array([RunsCode()])}, "damaged"),
        ({"unit_labels": np.full(12, 7, "i4")}, "damaged"),
        ({"meta": np.bytes_(b"[")}, "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_and_runs_no_code(changes, message):
    run = train(IRIS, {"data.label": "Species"})
    rewritten(run / "model.npz", **changes)

    assert message in refusal("map", run, IRIS)
    assert not Path("ran").exists()


def test_a_model_cut_short_or_packed_to_burst_is_refused():
    model = train(IRIS) / "model.npz"
    whole = model.read_bytes()
    for length in (0, 10, len(whole) // 2, len(whole) - 5):
        model.write_bytes(whole[:length])
        assert "damaged" in refusal("map", model.parent, IRIS)
    with zipfile.ZipFile(packed := io.BytesIO(whole), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("extra.npy", bytes(110_000_000), compresslevel=1)
    model.write_bytes(packed.getvalue())

    assert "unpacks to" in refusal("map", model.parent, IRIS)
