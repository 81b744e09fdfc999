"""The search and the arrows on exact answers, against independent implementations."""

from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoflow._core.scores import LocalScores, line
from infoflow._discovery.arrows import orient
from infoflow._discovery.knowledge import Knowledge
from infoflow._discovery.orders import OrderSearch
from infoflow._inputs import Column, Design
from infoflow._runtime import Run

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32 - 1)


class Oracle:
    """Answers by d-separation, and knows nothing of the noise."""

    name = staticmethod(str)

    def __init__(self, dag):
        self.n_nodes, self.graph = len(dag), nx.DiGraph(dag)

    def pvalue(self, source, target, given, run):
        return float(nx.is_d_separator(self.graph, source, target, set(given)))

    def noise_pvalues(self, *question):
        return np.nan, np.nan


def random_dag(rng, size):
    order = rng.permutation(size)
    places = np.argsort(order)
    return np.triu(rng.random((size, size)) < 0.45, 1)[np.ix_(places, places)], order.tolist()


def oriented(dag, order, forbidden):
    knowledge, graph = Knowledge(np.zeros_like(dag), forbidden), dag | dag.T
    for tail, head, _ in orient(Oracle(dag), knowledge, order, dag, dag * 0.0, (), Run(0)):
        graph[head, tail] = False
    return graph


def colliders(dag):
    return {
        (a, c, b)
        for c in range(len(dag))
        for a, b in combinations(np.flatnonzero(dag[:, c]), 2)
        if not dag[a, b] | dag[b, a]
    }


@seeded
@given(seeds)
def test_arrows_are_those_of_causal_learns_equivalence_class(seed):
    pytest.importorskip("causallearn")
    from causallearn.graph.Dag import Dag
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.utils.DAG2CPDAG import dag2cpdag

    dag, order = random_dag(np.random.default_rng(seed), 7)
    theirs = Dag(nodes := [GraphNode(str(node)) for node in range(len(dag))])
    for tail, head in np.argwhere(dag):
        theirs.add_directed_edge(nodes[tail], nodes[head])
    assert (oriented(dag, order, np.zeros_like(dag)) == (dag2cpdag(theirs).graph == -1)).all()


@seeded
@given(seeds)
def test_with_knowledge_an_arrow_is_one_that_every_possible_graph_has(seed):
    dag, order = random_dag(rng := np.random.default_rng(seed), 5)
    forbidden, expected = dag.T & (rng.random(dag.shape) < 0.3), np.zeros_like(dag)
    for places in map(np.array, permutations(range(5))):
        other = (dag | dag.T) & (places[:, None] < places)
        if not (other & forbidden).any() and colliders(other) == colliders(dag):
            expected |= other
    assert (oriented(dag, order, forbidden) == expected).all()


def test_a_score_is_the_bic_of_weighted_least_squares():
    rng = np.random.default_rng(0)
    values, design = rng.normal(size=(4, 200)).cumsum(axis=0), Design(200, rng.uniform(1, 3, 200))
    scores = LocalScores([Column("", own) for own in values], design, line, line)
    roots, n_rows = np.sqrt(design.weights), 200 / design.weighting_effect
    whole, left = (
        np.linalg.lstsq((np.vstack([np.ones(200), own]) * roots).T, values[3] * roots)[1][0]
        for own in (values[:0], values[:2])
    )
    expected = n_rows / 2 * np.log(whole / left) - np.log(n_rows)
    assert scores.score(3, frozenset({0, 1})) == pytest.approx(expected, abs=0.01)
    assert scores.additions(3, frozenset())[0] == 2
    assert scores.additions(3, frozenset({2})) == []


@pytest.mark.parametrize("seed", range(4))
def test_the_search_reaches_the_best_of_all_orders(seed):
    dag, _ = random_dag(rng := np.random.default_rng(seed), 5)
    weights = dag * rng.uniform(0.5, 1, dag.shape)
    values = rng.normal(size=(2000, 5)) @ np.linalg.inv(np.eye(5) - weights)
    scores = LocalScores([Column("", own) for own in values.T], Design(2000), line, line)
    search = OrderSearch(scores, ~np.eye(5, dtype=bool), 5)
    best = max(search.total(list(order)) for order in permutations(range(5)))
    found = (search.improve(rng.permutation(5).tolist()) for _ in range(5))
    assert max(map(search.total, found)) == pytest.approx(best, abs=0.01)
