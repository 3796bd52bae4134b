import pickle
import subprocess
import sys

import pytest

from somcli.figures import kinds
from somcli.figures.options import Options
from views import make_view

# It has no guard for `__main__`, and notes which figures were drawn in its own process.
SCRIPT = """
import pickle, sys
from somcli.figures import kinds, painter
view, wanted = pickle.load(sys.stdin.buffer)
here, files = [], kinds.files
kinds.files = lambda view, wanted: here.extend(wanted) or files(view, wanted)
if sys.argv[1] == "dies":
    painter._SERVE = "raise SystemExit(1)"
other = painter.Painter(2, has_figures=True)
drawn = dict(other.files(view, wanted, 2))
other.close()
pickle.dump((drawn, here), sys.stdout.buffer)
"""


@pytest.mark.parametrize("painter", ["lives", "dies"])
def test_figures_have_the_same_bytes_wherever_they_are_drawn(painter, tmp_path):
    view = make_view(2, 3)
    wanted = {f"{kind}.png": Options.of() for kind in ("hits", "umatrix", "norm")}
    (script := tmp_path / "script.py").write_text(SCRIPT)

    done = subprocess.run(
        [sys.executable, "-W", "error", script, painter],
        input=pickle.dumps((view, wanted)),
        capture_output=True,
        check=True,
    )

    drawn, here = pickle.loads(done.stdout)
    assert drawn == dict(kinds.files(view, wanted))
    assert here == ([] if painter == "lives" else list(wanted))
    assert not done.stderr
