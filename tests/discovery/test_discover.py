import json
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from matplotlib.patches import ArrowStyle

import infoflow as fl
from infoflow._cli import main
from infoflow._discovery.candidates import Candidates

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")

E = np.random.default_rng(0).normal(size=(6, 400))
CHAIN = pd.DataFrame(dict(zip("abc", E[:3].cumsum(axis=0), strict=True)))
# a → c ← b and c → d, beside a Gaussian pair.
TABLE = pd.DataFrame({"a": E[0], "b": E[1], "c": E[0] - E[1] + E[2]})
TABLE = TABLE.assign(d=TABLE.c + E[3], e=E[4], f=E[4] + E[5])
ARROWS = {("a", "c"), ("b", "c"), ("c", "d")}


def discover(data, **options):
    return fl.discover(data, rng=0, n_jobs=1, **options)


def reasons(graph):
    links = graph.to_frame().query("significant")
    return {(own.source, own.target): own.reason.split(":")[0] for own in links.itertuples()}


@pytest.fixture(scope="module")
def graph():
    return discover(TABLE)


def test_each_link_has_its_reason(graph):
    assert isinstance(graph, fl.InformationGraph)
    assert reasons(graph) == {
        **dict.fromkeys([("a", "c"), ("b", "c")], "collider"),
        ("c", "d"): "follows",
        **dict.fromkeys([("e", "f"), ("f", "e")], "open"),
    }
    assert (set(graph.arrows), graph.open_links) == (ARROWS, [("e", "f")])


def test_a_links_value_is_given_the_other_parents(graph):
    link = graph.to_frame().set_index(["source", "target"]).loc["a", "c"]
    assert link.low < np.log(2) / 2 < link.high and link.pvalue < 1e-20 and link.oriented
    alone = fl.mutual_information("a", "c", given="b", data=TABLE, rng=0)
    assert link.value == pytest.approx(alone.value)


@pytest.mark.parametrize("rescale", [lambda v: v, lambda v: np.exp(v / 2)])
def test_a_gaussian_chain_gets_no_arrows(rescale):
    found = discover(rescale(CHAIN))
    assert (found.arrows, sorted(found.open_links)) == ([], [("a", "b"), ("b", "c")])


def test_noise_gives_an_arrow_only_where_its_model_holds():
    assert reasons(discover({"y": np.abs(E[0]) + 0.3 * E[1], "x": E[0]})) == {("x", "y"): "noise"}
    angle = np.random.default_rng(1).uniform(0, 2 * np.pi, 400)  # a hidden driver of both
    ring = discover({"x": np.cos(angle) + 0.1 * E[0], "y": np.sin(angle) + 0.1 * E[1]})
    assert (ring.arrows, ring.open_links) == ([], [("x", "y")])


def test_a_third_parent_does_not_turn_an_arrow_round():
    z, a, noise = np.random.default_rng(0).normal(size=(3, 500))
    x = z + a
    found = discover({"z": z, "x": x, "y": x**2 / 2 - 2 * z + noise * np.exp(x / 4)})
    assert len(found.arrows + found.open_links) == 3 and "y" not in dict(found.arrows)


def test_a_weak_link_is_left_out_and_keeps_its_figures():
    found = discover(CHAIN, min_value=0.45)  # the links carry 0.35 and 0.55 nats
    assert found.open_links == [("b", "c")] and "left out" in repr(found)
    assert found.reasons[0, 1].startswith("left out") and 0.25 < found.values[0, 1] < 0.45


def test_order_and_units_change_nothing(graph):
    other = discover(TABLE[list("fdbeca")] * [1e6, -2, 1e-5, 3, 1, 7] + 5)
    assert reasons(other) == reasons(graph)


def test_mixed_kinds_with_gaps_groups_and_weights():
    rng = np.random.default_rng(2)
    kind = rng.integers(3, size=400)
    dose = np.array([0, 2, -1.5])[kind] + 1.5 * E[0] + E[1]
    data = {"kind": np.array(list("pqr"))[kind], "age": np.where(E[5] > 1.3, np.nan, E[0])}
    data |= {"dose": dose, "cured": dose + E[2] > 0, "site": np.arange(400) % 40}
    found = discover(data, groups="site", weights=rng.uniform(1, 2, 400))
    assert set(found.edges) == {("kind", "dose"), ("age", "dose"), ("dose", "cured")}
    assert found.settings["n_groups"] == 40 and found.settings["effective_rows"] < 400


def test_two_columns_that_share_no_row_keep_their_links():
    first = np.arange(400) < 200
    data = TABLE[["c"]].assign(a=TABLE.a.where(first), b=TABLE.b.where(~first))
    assert sorted(discover(data).open_links) == [("a", "c"), ("b", "c")]


def test_gap_codes_are_gaps():
    coded = discover(CHAIN.mask(E[3:].T > 1.7, -9999.0))
    assert reasons(coded) == reasons(discover(CHAIN.mask(E[3:].T > 1.7)))
    assert "9999" in coded.warnings[0].replace(",", "")


def test_copies_sums_and_constants():
    data = TABLE[["a", "b"]].assign(flat=1.0, copy=TABLE.a * 2, total=TABLE.a + TABLE.b, d=TABLE.d)
    found = discover(data)
    assert found.nodes == tuple(data) and found.skipped == {"flat": "constant"}
    assert not (found.adjacency[2].any() or found.adjacency[:, 2].any())
    assert np.inf in (found.values[0, 3], found.values[3, 0])
    assert nx.is_directed_acyclic_graph(nx.DiGraph(found.arrows))


def test_knowledge_is_obeyed_and_followed():
    assert reasons(discover(CHAIN, tiers=["c", ["b"]])) == {
        ("c", "b"): "tiers",
        ("b", "a"): "follows",
    }
    assert reasons(discover(CHAIN, forbidden=[("b", "a")])) == {
        ("a", "b"): "knowledge",
        ("b", "c"): "follows",
    }
    against = discover(TABLE[["a", "b", "c"]], tiers=["c", ["a", "b"]], forbidden=[("c", "a")])
    assert not against.adjacency[:, 2].any() and not against.adjacency[2, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tiers": [["a"], ["b", "a"]]}, "'a' is in tier 1 and in tier 2"),
        ({"tiers": [["a"], ["z"]]}, "tiers= must name columns"),
        ({"tiers": "ab"}, "list of lists"),
        ({"forbidden": [("a", "z")]}, "forbidden= must name columns"),
        ({"forbidden": ["a", "b"]}, "pairs"),
        ({"min_value": -1}, "min_value"),
        ({"lags": -1}, "lags must be"),
        ({"time": "a"}, "need lags="),
        ({"lags": 1, "weights": np.ones(400)}, "need lags=0"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(fl.InputError, match=message):
        discover(CHAIN, **options)


def test_series_get_arrows_from_time_and_within_a_step():
    a, b, c = E[:3].copy()
    for t in range(2, 400):
        a[t] += 0.7 * a[t - 1]
        b[t] += 0.5 * b[t - 1] + 0.8 * a[t]
        c[t] += 0.7 * b[t - 2]
    found = discover({"a": a, "b": b, "c": c}, lags=2)
    assert reasons(found) == {("a", "b"): "collider", ("b", "c"): "time"}
    assert (found.lags[0, 1], found.lags[1, 2]) == (0, 2)
    assert np.argwhere(found.same_step).tolist() == [[0, 1]]
    assert discover({"a": a, "b": b, "c": c}, lags=2, forbidden=[("b", "c")]).lags[1, 2] == -1


def test_an_executor_and_a_checkpoint_give_the_same_graph(graph, tmp_path, monkeypatch):
    with ThreadPoolExecutor(2) as pool:
        assert discover(TABLE, executor=pool, checkpoint=tmp_path / "work") == graph
    monkeypatch.delattr(Candidates, "pvalue")
    assert discover(TABLE, checkpoint=tmp_path / "work") == graph
    with pytest.raises(fl.InputError, match="knowledge"):
        discover(TABLE, checkpoint=tmp_path / "work", tiers=["a", "b"])


def test_it_saves_exports_and_plots(graph, tmp_path):
    graph.to("bits").save(tmp_path / "graph.json")
    loaded = fl.load(tmp_path / "graph.json")
    assert loaded.highs == pytest.approx(graph.highs / np.log(2), nan_ok=True)
    assert reasons(loaded) == reasons(graph) and "Meek" in loaded.methods()
    loaded.to_graphml(tmp_path / "graph.graphml")
    edges = nx.read_graphml(tmp_path / "graph.graphml").edges
    assert {edge for edge in edges if edges[edge]["oriented"]} == ARROWS and len(edges) == 5
    lines = fl.plot(loaded, ax=Figure().subplots()).patches
    heads = [isinstance(own.get_arrowstyle(), ArrowStyle.CurveFilledB) for own in lines]
    assert sorted(heads) == [False, True, True, True]
    fl.report(loaded, tmp_path / "page.html")
    assert "collider: " in (tmp_path / "page.html").read_text("utf-8")


def test_the_command(tmp_path):
    CHAIN.to_csv(path := tmp_path / "chain.csv", index=False)

    def run(*flags):
        return CliRunner().invoke(main, ["discover", str(path), "--seed", "0", *flags])

    told = run("--tiers", "a", "--tiers", "b,c", "--progress")
    assert "2 arrows and 0 open links" in told.stdout and "Testing links" in told.stderr
    assert json.loads(run("--lags", "1", "--json").stdout)["settings"]["lags"] == 1
    assert run("--tiers", "a", "--tiers", "a").exit_code == run("--forbidden", "a").exit_code == 2
