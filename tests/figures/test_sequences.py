from dataclasses import replace

import numpy as np
import pytest

from figure_reading import centres_of, draw, unit_under, words
from somcli.errors import InputError
from somcli.view import Groups, Transitions
from views import make_view

pytestmark = pytest.mark.filterwarnings("error")


def travellers():
    """Chad goes 0, 1, 1, 3 and Peru stays in unit 2. The rows are not in the order of time."""
    view = make_view(
        1, 4, topology="rectangular", n_rows=6, k=0, groups=["Chad", "Peru"], timed=True
    )
    ranks = np.array([3, 0, 0, 2, 1, 1])
    listing = replace(
        view.listing,
        units=np.array([3, 2, 0, 1, 2, 1]),
        groups=np.array([0, 1, 0, 0, 1, 0]),
        time_ranks=ranks,
        times=[str(2000 + rank) for rank in ranks],
    )
    return replace(view, listing=listing, hits=np.ones(4))


def arrows_in(figure):
    """Each one's x at its tail and at its tip."""
    outlines = [path.vertices for marks in figure.axes[0].collections for path in marks.get_paths()]
    return [(round(points[3, 0]), round(points[0, 0])) for points in outlines if len(points) == 8]


def test_a_path_follows_its_group_in_the_order_of_time():
    view = travellers()

    figure = draw("paths", view, groups="Chad")

    assert arrows_in(figure) == [(0, 1), (1, 3)]
    arrivals = [
        unit_under(figure, view, *centres_of(figure, year)) for year in ("2000", "2001", "2003")
    ]
    assert arrivals == [0, 1, 3]
    assert "Peru" not in words(figure)


def test_a_group_that_never_moves_has_only_its_start():
    figure = draw("paths", travellers(), groups="Peru")

    assert arrows_in(figure) == [] and "Peru" in words(figure)


@pytest.mark.parametrize("kind", ["groups", "paths"])
def test_an_unknown_group_gets_a_remedy(kind):
    with pytest.raises(InputError, match="no group 'Chat'; did you mean Chad"):
        draw(kind, travellers(), groups="Chat")


def test_each_group_has_a_map_of_its_shares():
    view = replace(
        travellers(), groups=Groups("site", ("a", "b"), np.array([[1, 0, 3, 0], [0, 9, 0, 0]]))
    )

    figure = draw("groups", view, groups=["b", "a"])

    written = [
        {text.get_position()[0]: text.get_text() for text in axes.texts} for axes in figure.axes
    ]
    assert written[:2] == [{1: "100"}, {0: "25", 2: "75"}]
    assert [axes.get_title("left") for axes in figure.axes[:2]] == ["b (9 rows)", "a (4 rows)"]


MOVES = Transitions(
    "day", False, np.array([0, 0, 1, 2]), np.array([0, 2, 2, 0]), np.array([6, 2, 3, 1])
)


def test_transitions_run_from_a_row_to_a_column():
    view = make_view(1, 3, k=2, transitions=MOVES)
    view = replace(view, superclasses=replace(view.superclasses, labels=np.array([1, 1, 2])))

    cells = {
        text.get_position()[::-1]: text.get_text()
        for text in draw("transitions", view).axes[0].texts
    }

    assert cells == {(0, 0): "6", (0, 1): "5", (1, 0): "1"}


def test_without_superclasses_transitions_are_arrows_between_units():
    view = make_view(1, 3, topology="rectangular", k=2, transitions=MOVES)

    assert arrows_in(draw("transitions", view, borders=False)) == [(1, 2), (0, 2), (2, 0)]
