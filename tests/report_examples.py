"""One small result of each kind for reports, and a reader of the page."""

from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
from flow_examples import make_flow

import infoflow as fl
from infoflow._results.information_flow import Clusters

COMMON = {"estimator": "ksg", "n_samples": 1234, "seed": 98765}
HOSTILE = "</script><!--<script>hit()</script>\"'><img src=x onerror=hit()>&amp;{{7*7}}$\\x$ 雨"


def make_estimate(**changes):
    return fl.Estimate(**COMMON | {"value": 0.25} | changes)


def make_test(**changes):
    fields = {"statistic": 0.125, "pvalue": 0.01, "null": "permutation"}
    return fl.IndependenceResult(**COMMON | fields | changes)


def make_graph(nodes=("rain", "river", "lake"), links=((2, 0, 0.1), (0, 1, 0.4))):
    values = np.zeros((len(nodes),) * 2)
    for source, target, value in links:
        values[source, target] = value
    return fl.InformationGraph(
        nodes=nodes,
        values=values,
        stderrs=values / 10,
        pvalues=np.where(values, 0.001, 0.5),
        adjusted_pvalues=np.where(values, 0.003, 0.75),
        adjacency=values > 0,
        lags=np.where(values, 1, -1),
        settings={"alpha": 0.05, "correction": "bh"},
        **COMMON,
    )


def with_records(flow, **changes):
    return replace(flow, records=[replace(record, **changes) for record in flow.records])


def make_history(layers=("first", "last"), n_units=3):
    """At steps 0, 9 and 99, I(X;T) falls by a nat each time and each class's spread halves.

    The principal components change sign at step 9, as they may between real steps.
    """
    flows = []
    for place, step in enumerate((0, 9, 99)):
        spread, sign = 0.8 / 2**place, (-1) ** place
        points = [[sign * (side + lean * spread), 0] for side in (-1, 1) for lean in (-1, 1)]
        clusters = Clusters(points, [0, 0, 1, 1], [0, 1, 2], [place, 2 - place], [0, 4])
        flow = make_flow(step, layers, i_y=0.2 * (place + 1), n_units=n_units)
        flows.append(with_records(flow, clusters=clusters))
    return fl.InformationFlow.concat(flows)


class Page(HTMLParser):
    """The elements, the visible text and the tables' rows of an HTML file."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.text, self.rows = [], "", []
        self._inside = None
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        self._inside = tag
        if tag == "tr":
            self.rows.append([])

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside not in ("script", "style"):
            self.text += data
        if self._inside == "td":
            self.rows[-1].append(data)

    def all(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]
