from pathlib import Path

import pytest

from somcli.dataset.budget import cgroup_limits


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
