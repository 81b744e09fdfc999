import csv
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from series_examples import AWKWARD_NAMES, make_graph

import infoflow as fl


def test_edges_and_the_frame_read_source_then_target():
    graph = make_graph()
    assert graph.edges == [("a", "b"), ("c", "a"), ("b", "c")]
    frame = graph.to_frame().set_index(["source", "target"])
    assert len(frame) == 6 and frame.significant.sum() == 3
    assert frame.loc["c", "a"].tolist()[:8] == [0.2, 0.02, 0.001, 0.002, True, 2, 0.15, 0.25]
    assert "c -> a: 0.2000 nats [0.1500, 0.2500], lag 2 (also 1)," in repr(graph)


def test_bits_change_amounts_and_not_pvalues():
    graph = make_graph()
    bits = graph.to("bits")
    np.testing.assert_allclose(bits.values * np.log(2), graph.values)
    np.testing.assert_allclose(bits.stderrs * np.log(2), graph.stderrs)
    np.testing.assert_array_equal(bits.pvalues, graph.pvalues)


def test_a_saved_graph_comes_back_frozen(tmp_path):
    graph = make_graph(AWKWARD_NAMES)
    graph.save(tmp_path / "graph.json")
    loaded = fl.load(tmp_path / "graph.json")
    assert loaded == graph and loaded.adjacency.dtype == bool and np.isnan(loaded.stderrs[0, 2])
    with pytest.raises(ValueError, match="read-only"):
        loaded.adjacency[0, 0] = True


def test_networkx_reads_the_graphml_as_the_same_graph(tmp_path):
    graph = make_graph(AWKWARD_NAMES)
    graph.to_graphml(tmp_path / "graph.graphml")
    read, direct = nx.read_graphml(tmp_path / "graph.graphml"), graph.to_networkx()
    assert read.is_directed() and tuple(read) == AWKWARD_NAMES and read.graph["unit"] == "nats"
    assert nx.to_dict_of_dicts(read) == nx.to_dict_of_dicts(direct)
    np.testing.assert_array_equal(nx.to_numpy_array(read), graph.values * graph.adjacency)


def test_an_unknown_standard_error_is_left_out_of_the_graphml(tmp_path):
    replace(make_graph(), stderrs=np.full((3, 3), np.nan)).to_graphml(tmp_path / "graph.graphml")
    figures = nx.read_graphml(tmp_path / "graph.graphml").edges["a", "b"]
    assert figures["weight"] == 0.3 and "stderr" not in figures


def test_a_control_character_does_not_spoil_the_graphml(tmp_path):
    make_graph(("a\x00", "b", "c")).to_graphml(tmp_path / "graph.graphml")
    assert list(nx.read_graphml(tmp_path / "graph.graphml")) == ["a\\x00", "b", "c"]


def test_names_stay_text_in_csv_and_numbers_stay_numbers(tmp_path):
    make_graph(AWKWARD_NAMES).to_csv(tmp_path / "links.csv")
    rows = list(csv.DictReader((tmp_path / "links.csv").read_text("utf-8").splitlines()))
    assert (rows[1]["source"], rows[1]["target"]) == ("'" + AWKWARD_NAMES[0], AWKWARD_NAMES[2])
    assert (rows[1]["value"], rows[1]["unit"], len(rows)) == ("-0.01", "nats", 6)
