"""Superclasses in words and as a table."""

from typing import Any

import numpy as np

from somcli.superclasses.profiles import Profile, superclass_medians
from somcli.superclasses.result import DIVISION
from somcli.view import MapView


def summary_lines(view: MapView) -> list[str]:
    """The answer in a few lines: how many groups, how large, and how far to trust them."""
    found = view.superclasses
    assert found
    if found.k == 1:
        return [found.reason, "som superclass RUN --k N divides the map anyway."]
    sizes = ", ".join(f"{profile.rows:,}" for profile in view.profiles)
    lines = [f"{found.k} superclasses by {found.method}, of {sizes} rows"]
    if found.verdict and found.stability is not None:
        verdict = found.verdict if found.verdict == DIVISION else f"{found.verdict} groups"
        low, high = f"{found.stability.min():.2f}", f"{found.stability.max():.2f}"
        lines.append(f"Verdict: {verdict}; stability {low if low == high else f'{low} to {high}'}")
    runner_up = f" The runner-up is k = {found.runner_up}." if found.runner_up else ""
    return [*lines, found.reason + runner_up]


def standouts_text(profile: Profile) -> str:
    return "; ".join(standout.text for standout in profile.standouts)


def profile_table(view: MapView) -> dict[str, Any]:
    """The columns of superclasses.csv."""
    found, profiles, stats = view.superclasses, view.profiles, view.profiled.stats
    assert found
    table: dict[str, Any] = {
        name: np.array([getattr(profile, name) for profile in profiles])
        for name in ("superclass", "units", "rows")
    }
    table["stands_out"] = np.array([standouts_text(profile) for profile in profiles], object)
    if view.labels:
        table["labels"] = np.array([view.label_mix(profile) for profile in profiles], object)
    means = dict(zip(stats.names, np.array([each.means for each in profiles]).T, strict=True))
    table |= {f"mean_{name}": means[name] for name in view.columns.names}
    if view.described:
        for name, is_level in zip(
            view.described.stats.names, view.described.stats.is_level, strict=True
        ):
            table[f"{'share' if is_level else 'mean'}_{name}"] = means[name]
    table["name"] = np.array(found.names or [None] * found.k, object)
    medians = superclass_medians(found.labels, view.profiled)
    for at in np.flatnonzero(~stats.is_level):
        table[f"median_{stats.names[at]}"] = medians[:, at]
    unknown = np.full(found.k, np.nan)
    table["patches"] = unknown if found.patches is None else found.patches
    table["stability"] = unknown if found.stability is None else found.stability
    return table
