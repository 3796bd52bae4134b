"""The tutorial's commands print what it shows. `docs/build_gallery.py tutorial` renews the page."""

import re
import shlex

from support import ROOT, som


def without_times(text):
    return " ".join(re.sub(r" in [\d.]+ s\b", "", text).split())


def test_each_command_prints_what_the_tutorial_shows():
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    steps = re.findall(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", page, re.DOTALL)

    assert sum(bool(shown) for _, shown in steps) == page.count("```text") > 0
    for commands, shown in steps:
        printed = "".join(som(*shlex.split(line)[1:]).stdout for line in commands.splitlines())
        assert without_times(printed).replace("\\", "/").startswith(without_times(shown))
