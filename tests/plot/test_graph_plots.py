import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import ArrowStyle
from matplotlib.text import Text
from series_examples import chain, make_graph

import infoflow as fl


def draw(graph, kind=None, **options):
    return fl.plot(graph, kind=kind, ax=Figure().subplots(), **options)


def test_arrows_run_from_source_to_target_and_widen_with_the_value():
    ax = draw(graph := make_graph())
    places = ax.collections[0].get_offsets()

    def nearest(point):
        return graph.nodes[np.linalg.norm(places - point, axis=1).argmin()]

    arrows = sorted(ax.patches, key=lambda arrow: -arrow.get_linewidth())
    assert [tuple(map(nearest, arrow._posA_posB)) for arrow in arrows] == graph.edges


def test_the_matrix_has_sources_in_rows_and_stars_the_links():
    ax = draw(graph := make_graph(), "matrix")
    np.testing.assert_array_equal(ax.images[0].get_array().filled(0), graph.values)
    starred = {text.get_position()[::-1] for text in ax.texts if "*" in text.get_text()}
    assert starred == {(0, 1), (1, 2), (2, 0)} and ax.get_ylabel() == "Source"


@pytest.mark.parametrize("kind", ["network", "matrix"])
def test_names_are_drawn_as_typed_even_with_no_link(kind):
    names = (r"$\nosuch{$", "_a", "b")
    ax = draw(make_graph(names, alpha=1e-12), kind)
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert set(names) <= {text.get_text() for text in ax.findobj(Text)}
    assert "No significant links" in ax.get_title()


def test_the_network_labels_lags_and_leaves_out_weak_links():
    graph = make_graph()
    assert sorted(text.get_text() for text in draw(graph).texts) == [*"123abc"]
    for limit in ({"min_value": 0.15}, {"max_links": 2}):
        ax = draw(graph, **limit)
        assert len(ax.patches) == 2 and "strongest 2 are drawn" in ax.get_title()


def test_a_link_within_one_step_is_one_line_without_an_arrow():
    both_ways = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]], dtype=bool)
    (line,) = draw(replace(make_graph(), adjacency=both_ways, lags=np.zeros((3, 3)))).patches
    assert type(line.get_arrowstyle()) is ArrowStyle.Curve


def test_series_are_drawn_where_the_user_puts_them():
    ax = draw(make_graph(), positions={"c": (5, 6), "a": (1, 2), "b": (3, 4)})
    assert ax.collections[0].get_offsets().tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positions": {"a": (0, 0)}}, "no place for the series 'b'"),
        ({"positions": [[0, 0], [1, 1]]}, "each of the 3 series"),
        ({"min_value": "high"}, "min_value must be a number"),
        ({"kind": "matrix", "max_links": 3}, "only to the network"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(fl.InputError, match=message):
        draw(make_graph(), **options)


def test_a_matrix_of_weak_links_keeps_their_digits():
    ax = draw(replace(graph := make_graph(), values=graph.values / 100), "matrix")
    assert {"30*", "20*", "10*"} <= {text.get_text() for text in ax.texts}
    assert "units of 0.0001 nats" in ax.get_title()


def test_a_scan_shows_each_lag_and_marks_the_significant_ones():
    scan = fl.lag_scan("a", "c", data=chain(400), max_lag=4, rng=0)
    ax = draw(scan)
    curve, marks = ax.lines[1:]
    np.testing.assert_array_equal(curve.get_xydata().T, [scan.lags, scan.values])
    assert marks.get_xdata().tolist() == [2] and ax.get_title() == "a → c: peak at lag 2"
