import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from series_examples import make_graph

import infoflow as fl


def draw(graph, kind=None):
    return fl.plot(graph, kind=kind, ax=Figure().subplots())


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
