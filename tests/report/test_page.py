import base64
import math
import re
import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from flow_examples import make_flow
from report_examples import Page, make_estimate, make_graph, make_history, make_test, with_records
from scipy.stats import norm

import infoflow as fl
from infoflow._report import estimate_section, flow_section, graph_section

NO_BOUNDS = dict.fromkeys(("i_x_low", "i_x_high", "i_y_low", "i_y_high"), math.nan)


def entropy_of(value, measured):
    settings = {"quantity": "entropy", "differential": measured}
    return make_estimate(value=value, settings=settings, variables={"x": ("a", "b")})


@pytest.fixture
def write(tmp_path):
    def write(results):
        fl.report(results, tmp_path / "report.html")
        return Page(tmp_path / "report.html")

    return write


@pytest.fixture
def no_plots(monkeypatch):
    """Drawing takes most of the time, and tests of wording do not need it."""
    for module in (estimate_section, flow_section, graph_section):
        monkeypatch.setattr(module, "plot_pictures", lambda *arguments, **sizes: [])


def test_a_mix_of_results_is_one_page_that_asks_for_nothing_outside(write, tmp_path):
    x = np.random.default_rng(0).normal(size=(2, 200))
    real = fl.mutual_information(x[0], x.sum(axis=0), estimator="gaussian", rng=4321)
    trained = make_estimate(trace={"epoch": [1, 2], "dv": [[0.1, 0.2]]}, warnings=("Too few.",))
    test = make_test(null_distribution=np.linspace(0, 0.1, 99), components={"linear": 0.02})
    with matplotlib.rc_context({"text.usetex": True}):  # the user's style must not reach the page
        page = write([real.to("bits"), trained, test, make_graph(), make_history()])
        assert matplotlib.rcParams["text.usetex"]

    value, low, high = np.divide([real.value, *real.interval], math.log(2))
    assert f"is {value:.4f} bits (95% interval {low:.4f} to {high:.4f})" in page.text
    assert "Warning: Too few." in page.text
    assert "the least p-value that 99 resamples can give" in page.text
    assert f"infoflow {fl.__version__}" in page.text and f"numpy {np.__version__}" in page.text
    assert all(row in page.rows for row in (["seed", "4321"], ["rows", "1,234"], ["alpha", "0.05"]))
    images = [image["src"].removeprefix("data:image/svg+xml;base64,") for image in page.all("img")]
    assert len(set(images)) == 1 + 2 + 2 + 2 + 4
    assert all(base64.b64decode(image).startswith(b"<?xml") for image in images)
    links = [
        element[name] for _, element in page.elements for name in ("src", "href") if name in element
    ]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert not re.search(r"://|url\(|@import", (tmp_path / "report.html").read_text("utf-8"))
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (make_estimate(), "The mutual information is 0.2500 nats."),
        (make_estimate(), "has no 95% interval"),
        (make_estimate(interval=(0.1, math.inf)), "lies above zero"),
        (make_estimate(interval=(-0.1, math.inf)), "includes zero"),
        (make_estimate(value=-1, interval=(-math.inf, -0.1)), "cannot be negative"),
        (make_estimate(settings={"lags": 2}), "The directed information is"),
        (make_estimate(settings={"lags": 1, "instantaneous": True}), "present and last 1 step "),
        (make_estimate(estimator="mixture", settings={"sigma": 0.5}), "The smoothed entropy is"),
        (make_estimate(value=-math.log(1 - 0.6**2) / 2).to("bits"), "a correlation of 0.60 "),
        (make_estimate(value=-0.01), "a correlation of 0.00 "),
        (make_estimate(value=math.inf), "a correlation of over 0.99 "),
        (make_estimate().to("bits"), "in bits: zero is none, and one bit is enough"),
        (entropy_of(math.log(6), []).to("bits"), "among 6 equally likely values"),
        (entropy_of(2 * norm(scale=3).entropy(), ["a", "b"]), "a standard deviation of 3."),
        (make_estimate(value=2, settings={"quantity": "divergence"}), "2.00 standard deviations"),
        (with_records(make_flow(0), i_x=math.log(10)).to("bits"), "is 50% of the uncertainty"),
        (make_graph(), "a correlation of 0.74 "),
        (make_test(settings={"n_groups": 40}), "The rows come in 40 groups"),
        (make_estimate(settings={"effective_rows": 811.2}), "worth 811 equal ones"),
        (make_test(pvalue=0.05), "is rejected at the 5% level (p-value 0.05)"),
        (make_test(pvalue=0.051), "is not rejected"),
        (make_test(pvalue=0), "p-value < 1e-300"),
        (make_graph(), "2 of the 6 possible links among 3 series are significant"),
        (make_graph(), "the strongest is rain → river, with 0.4000 nats"),
        (make_graph(links=()), "None of the 6 possible links"),
        (make_flow(None), "Layer a holds 3.000 nats about the input (bounds 2.900 to 3.200) and"),
        (make_flow(None).to("bits"), "at most 6.644 bits"),
        (make_history(), "2.000 nats below its peak at step 0, and the bounds do not overlap"),
        (with_records(make_history(), i_x_low=0), "compression is not shown"),
        (with_records(make_history(), i_x=1), "no higher at any earlier step"),
        (with_records(make_history(), **NO_BOUNDS), "1.000 nats about the input and 0.600"),
        (with_records(make_history(), **NO_BOUNDS), "no bounds to confirm it"),
        (with_records(make_flow(5), i_x=math.nan, i_y=math.nan), "binned entropy of 2.000 nats"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_words_follow_the_figures(write, no_plots, result, words):
    text = write(result).text
    assert words in text
    assert not re.search(r"\bnan\b", text)


def test_links_run_from_source_to_target_with_the_strongest_first(write, no_plots):
    links = [row for row in write(make_graph()).rows if len(row) == 11]
    assert links[0][:7] == ["rain", "river", "0.4000", "1", "0.0400", "0.001", "0.003"]
    assert links[0][-1] == "yes"
    assert links[1][:3] == ["lake", "rain", "0.1000"]
    assert [row[-1] for row in links[2:]] == ["no"] * 4


def test_a_large_graph_says_how_many_links_are_left_out(write, no_plots, monkeypatch):
    monkeypatch.setattr(graph_section, "_MOST_LINKS_LISTED", 500)
    page = write(make_graph(nodes=range(30)))
    assert sum(len(row) == 11 for row in page.rows) == 500
    assert "370 more that are not significant" in page.text


def test_a_history_lists_its_seeds_and_its_last_step_without_a_script(write, no_plots):
    rows = write(make_history()).rows
    assert ["99", "99"] in rows and ["9", "9"] in rows
    assert ["9", "9"] not in write(make_history().select(step=99)).rows
    assert rows[2] == ["last", "3", "0.1", "1.000", "0.900 to 1.200", *rows[1][5:]]


def test_a_heading_from_a_file_name_that_is_not_utf8_is_spelled_out(write):
    assert "caf\\udce9" in write({"caf\udce9": make_estimate()}).text


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        ([], "at least one"),
        (0.5, "not float"),
        ("saved.json", "not str; read a saved one with load"),
        ([make_estimate(), None], "not NoneType"),
        ({"old": replace(make_graph(), settings={})}, "result 'old' is damaged"),
    ],
)
def test_bad_results_are_named_and_leave_the_old_page(tmp_path, results, cause):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(fl.InputError, match=cause):
        fl.report(results, path)
    assert path.read_text() == "old"


def test_a_bad_path_or_title_is_named(tmp_path):
    with pytest.raises(fl.InputError, match="path must"):
        fl.report(make_estimate(), None)
    with pytest.raises(fl.InputError, match="title must"):
        fl.report(make_estimate(), tmp_path / "report.html", title=3)


def test_jinja_waits_for_a_report_and_a_report_loads_neither_pyplot_nor_torch(tmp_path):
    code = """
import sys, infoflow as fl, infoflow._cli, infoflow.theory
assert not {"jinja2", "matplotlib"} & set(sys.modules)
fl.report(fl.Estimate(value=1, interval=(0, 2), estimator="ksg", n_samples=9, seed=0), "page.html")
assert not {"matplotlib.pyplot", "torch", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert len(Page(tmp_path / "page.html").all("img")) == 1
