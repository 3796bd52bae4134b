"""The docs' commands run, and the docs cover every command and setting."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml

from somcli.config.loading import known_keys
from support import COMMANDS, ROOT, som

DOCS = ROOT / "docs"
FILE_SUFFIXES = (".csv", ".png", ".py", ".yaml")


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", ["commands", "experiments", "examples"])
def test_the_commands_of_a_page_run_in_order(name):
    lines = [line for block in blocks(name, "sh") for line in block.splitlines()]

    assert lines
    for line in lines:
        program, *arguments = shlex.split(line, comments=True)
        assert program == "som"
        som(*arguments)


def test_the_service_page_runs_and_prints_what_it_shows():
    lines = [line for block in blocks("service", "sh") for line in block.splitlines()]

    printed = "".join(som(*shlex.split(line.partition(" > ")[0])[1:]).stdout for line in lines)

    for shown in blocks("service", "text"):
        assert " ".join(shown.split()) in " ".join(printed.split())
    gate = next(line for line in lines if "--require" in line)
    som(*shlex.split(gate.replace("1982", "2007"))[1:], status=1)


@pytest.mark.skipif(not shutil.which("jq"), reason="the scripts need jq")
def test_the_shell_scripts_and_the_ci_job_run():
    (job,) = blocks("scripting", "yaml")
    steps = [step.get("run", "") for step in yaml.safe_load(job)["jobs"]["map"]["steps"]]
    script = "\n".join([*blocks("scripting", "bash"), *(s for s in steps if s.startswith("som"))])
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]

    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    for printed in ("outputs/iris/002 0.", "not good enough", "id,unit\n1,", "the same result"):
        assert printed in done.stdout


def test_the_python_examples_run():
    som("init", "iris")
    names = {}

    exec("\n".join(blocks("python", "python")), names)

    assert len(names["placed"]) == len(names["units"]) == names["scores"]["rows"] == 150


def test_every_command_and_setting_is_documented():
    assert [name for name in COMMANDS if f"`som {name}`" not in page("commands")] == []
    named = set(re.findall(r"(?:`|## )([\w.]+)", page("config")))
    assert [key for key in known_keys() if key not in named] == []


@pytest.mark.parametrize("path", sorted(DOCS.glob("*.md")), ids=lambda p: p.stem)
def test_every_dotted_key_that_a_page_names_exists(path):
    keys = set(known_keys())
    sections = "|".join({key.partition(".")[0] for key in keys if "." in key})

    named = re.findall(rf"`((?:{sections})\.[\w.]+)[`:=]", path.read_text("utf-8"))

    assert [key for key in named if key not in keys and Path(key).suffix not in FILE_SUFFIXES] == []


@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.stem
)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", t.replace(" ", "-")) for t in titles]
