"""Each test runs processes of its own on a copy of the package, with an empty cache."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

KERNELS = """
import numpy as np
from somcli.core.compiling import tight_kernel
from somcli.core.lanes import load, total

@tight_kernel
def added(cells):
    return total(load(cells, 0))

def report(dtype="f8"):
    print(added(np.ones(16, dtype)), "compiled" if added.stats.cache_misses else "loaded")
"""
REPORT = "import kernels; kernels.report()"


@pytest.fixture(autouse=True)
def _package():
    shutil.copytree(ROOT / "somcli", "somcli", ignore=shutil.ignore_patterns("__pycache__"))
    Path("kernels.py").write_text(KERNELS)


def start(code):
    env = os.environ | {"PYTHONPATH": os.getcwd(), "NUMBA_CACHE_DIR": "cache"}
    return subprocess.Popen([sys.executable, "-B", "-c", code], env=env, stdout=-1, text=True)


def output(process):
    with process:
        try:
            printed = process.communicate(timeout=120)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return printed.strip()


def test_the_cache_follows_the_content_of_what_a_kernel_imports():
    lanes, unrelated = Path("somcli/core/lanes.py"), Path("somcli/core/search.py")
    assert output(start(REPORT)) == "16.0 compiled"

    lanes.touch()
    unrelated.write_text(unrelated.read_text() + "\n")
    assert output(start(REPORT)) == "16.0 loaded"

    lanes.write_text(lanes.read_text().replace("IRBuilder.fadd", "IRBuilder.fmul"))
    assert output(start(REPORT)) == "1.0 compiled"
    assert len(list(Path("cache").rglob("*.kernel"))) == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows has no Ctrl-Z")
def test_a_process_suspended_while_compiling_holds_no_one_up():
    suspended = start(
        "import os, signal, kernels; from somcli.core.compiling import when_compiling\n"
        "with when_compiling(lambda: os.kill(os.getpid(), signal.SIGSTOP)): kernels.report('f4')"
    )
    os.waitpid(suspended.pid, os.WUNTRACED)
    try:
        assert output(start(REPORT)) == "16.0 compiled"
    finally:
        suspended.send_signal(signal.SIGCONT)
    assert output(suspended) == "16.0 compiled"
    assert output(start(f"{REPORT}; kernels.report('f4')")) == "16.0 loaded\n16.0 loaded"


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot fork")
def test_threads_and_forks_compile_over_a_damaged_cache():
    output(start(REPORT))
    (stored,) = Path("cache").rglob("*.kernel")
    stored.write_bytes(stored.read_bytes()[:-9])
    code = """
import multiprocessing, numba, numpy as np, kernels
from concurrent.futures import ThreadPoolExecutor

def own(x):
    return numba.njit(lambda x: x + 1)(x) + kernels.added(np.ones(16, "f4"))

with ThreadPoolExecutor(4) as threads:
    print(*threads.map(kernels.added, np.ones((4, 16))))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(own, [1]))
"""
    assert output(start(code)) == "16.0 16.0 16.0 16.0\n18.0"
