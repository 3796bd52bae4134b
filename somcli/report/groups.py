"""The superclass profiles as the report shows them. Whatever is cut is added to `left_out`."""

from typing import Any

import numpy as np

from somcli.analysis.columns import ColumnStats
from somcli.analysis.profiles import Profile
from somcli.figures.palette import class_colors
from somcli.report import limits
from somcli.report.limits import clipped, decimals
from somcli.view import Labels, MapView

CLASSES_PER_PROFILE = 4
FULL_BAR_DEVIATIONS = 2.5


def profile_section(view: MapView, left_out: list[str]) -> dict[str, Any] | None:
    """A card for each superclass, and the columns of their table of means."""
    found, columns = view.superclasses, view.columns
    if found is None:
        return None
    profiles = view.profiles
    if len(profiles) > limits.MAX_PROFILES:
        largest = sorted(profiles, key=lambda profile: -profile.rows)[: limits.MAX_PROFILES]
        profiles = sorted(largest, key=lambda profile: profile.superclass)
        left_out.append(
            f"Only the {len(profiles)} largest of {found.k:,} superclasses have a profile. "
            "All are in superclasses.csv."
        )
    shown = sorted(limits.telling_columns(view)[: limits.MAX_TABLE_FEATURES])
    if len(shown) < len(columns.names):
        left_out.append(
            f"The table of means has the {len(shown)} of {len(columns.names):,} features that "
            "vary most across the map. All are in superclasses.csv."
        )
    colors = class_colors(found.k)
    return {
        "cards": [_card(profile, colors[profile.superclass - 1], view) for profile in profiles],
        "means": [
            {
                "name": clipped(columns.names[column]),
                "overall": _mean(columns.mean, column, columns),
                "each": [_mean(profile.means, column, columns) for profile in profiles],
            }
            for column in shown
        ],
    }


def _card(profile: Profile, color: str, view: MapView) -> dict[str, Any]:
    columns = view.columns
    return {
        "profile": profile,
        "color": color,
        "share": profile.rows / view.hits.sum(),
        "standouts": [
            {
                "name": clipped(columns.names[column]),
                "mean": _mean(profile.means, column, columns),
                "overall": _mean(columns.mean, column, columns),
                "deviations": deviations,
                "reach": min(abs(deviations) / FULL_BAR_DEVIATIONS, 1),
            }
            for column, deviations in profile.standouts
        ],
        "mix": _mix(profile.label_counts, view.labels),
    }


def _mix(counts: np.ndarray | None, labels: Labels | None) -> list[dict[str, Any]]:
    if counts is None or labels is None:
        return []
    colors = class_colors(len(counts))
    return [
        {
            "name": clipped(labels.classes[each]),
            "color": colors[each],
            "share": counts[each] / counts.sum(),
        }
        for each in np.argsort(-counts, kind="stable")[:CLASSES_PER_PROFILE]
        if counts[each]
    ]


def _mean(means: np.ndarray, column: int, columns: ColumnStats) -> str:
    if np.isnan(means[column]):
        return "n/a"
    if columns.is_level[column]:
        return f"{means[column]:z.0%}"
    places = decimals(columns.deviation[column])
    return f"{means[column]:z,.{places}f}" if places <= 6 else f"{means[column]:.7g}"
