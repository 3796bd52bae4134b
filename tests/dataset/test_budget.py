from pathlib import Path

import pytest

from somcli.dataset.budget import cgroup_limits
from support import refusal, write_config


@pytest.mark.parametrize(
    "line, folder, name",
    [
        ("0::/slurm/job7/step0", "", "memory.max"),
        ("4:cpu,memory:/slurm/job7/step0", "memory/", "memory.limit_in_bytes"),
    ],
)
def test_the_limits_of_nested_control_groups_are_found(line, folder, name):
    files = {
        "proc/self/cgroup": f"9:pids:/other\n{line}\n",
        f"sys/fs/cgroup/{folder}slurm/job7/step0/{name}": "max\n",
        f"sys/fs/cgroup/{folder}slurm/job7/{name}": "2000000000\n",
        f"sys/fs/cgroup/{folder}other/{name}": "5\n",
    }
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)

    assert cgroup_limits(Path.cwd()) == [2_000_000_000]
    assert cgroup_limits(Path.cwd() / "no such system") == []


@pytest.mark.parametrize(
    "role, cell, remedy",
    [
        ("id", "{row:02000}", "use shorter ids"),
        ("label", "c{thousand}", "fewer than its 1,000 classes"),
    ],
)
def test_a_job_that_cannot_fit_is_refused_with_its_largest_need(role, cell, remedy):
    cells = (cell.format(row=row, thousand=row % 1000) for row in range(25_000))
    Path("rows.csv").write_text("a,b\n" + "".join(f"{at % 7},{c}\n" for at, c in enumerate(cells)))
    settings = {f"data.{role}": "b", "compute.memory": "500MB"}

    assert remedy in refusal("train", write_config("rows.csv", settings))


@pytest.mark.parametrize(
    "role, n_columns, n_rows, cell, remedy",
    [
        ("describe", 200, 400, "level {}", "describe fewer columns and levels"),
        ("target", 1000, 3000, "{}", "predict fewer targets"),
    ],
)
def test_many_levels_or_targets_are_refused_before_training(role, n_columns, n_rows, cell, remedy):
    names = [f"c{at}" for at in range(n_columns)]
    lines = ([str(row % 7), *[cell.format(row % 100)] * n_columns] for row in range(n_rows))
    Path("rows.csv").write_text("\n".join(map(",".join, [["a", *names], *lines])))
    settings = {f"data.{role}": names, "grid.rows": 8, "grid.cols": 8, "compute.memory": "500MB"}

    assert remedy in refusal("train", write_config("rows.csv", settings))
