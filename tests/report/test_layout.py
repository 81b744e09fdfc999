"""Pages as Chromium lays them out: on a phone, on paper, and with awkward numbers and names."""

import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from browser import CHROMIUM, Browser
from flow_examples import make_flow
from matplotlib.image import imread
from report_examples import make_estimate, make_graph, make_history, make_test, with_records

import infoflow as fl
from infoflow._report import flow_section
from infoflow._results.information_flow import Clusters

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium: apt-get install chromium")

PHONE = {"width": 390, "height": 664}
LONG = "a_name_that_goes_on_" * 4
HELPERS = """
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const box = (element) => element.getBoundingClientRect();
const slideTo = (place) => {
  const slider = document.querySelector(".explorer input");
  slider.value = place;
  slider.dispatchEvent(new Event("input"));
};
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    names = {"x": (LONG,), "y": ("降雨量",), "given": tuple(f"z{i}" for i in range(300))}
    results = {
        LONG: make_history(layers=("first", LONG)),
        "estimate": make_estimate(variables=names, warnings=[f"{LONG} {i}" for i in range(30)]),
        "test": make_test(variables=names),
        "graph": make_graph(nodes=[f"{LONG}{i}" for i in range(12)]),
    }
    path = tmp_path_factory.mktemp("mixed") / "report.html"
    fl.report(results, path)
    return path


@pytest.fixture
def show(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(flow_section, "plot_pictures", lambda *arguments, **sizes: [])

    def show(results, **screen):
        fl.report(results, tmp_path / "report.html")
        browser.open(tmp_path / "report.html", **screen)

    return show


def ask(browser, script):
    return browser.evaluate(f"(() => {{ {HELPERS} {script} }})()")


def test_on_a_phone_whatever_is_cut_off_says_so(browser, mixed):
    browser.open(mixed, **PHONE)
    assert ask(browser, "return [innerWidth, document.documentElement.scrollWidth]") == [390, 390]
    boxes = ask(
        browser,
        """return all("main *").filter((one) => getComputedStyle(one).overflow === "auto")
          .map((one) => [one.scrollWidth > one.clientWidth + 1,
            one.scrollHeight > one.clientHeight + 1,
            one.nextElementSibling?.checkVisibility() ? one.nextElementSibling.innerText : ""]);""",
    )
    assert {(wide, tall) for wide, tall, _ in boxes} == {
        (a, b) for a in (True, False) for b in (True, False)
    }
    assert all(("sideways" in cue, "down" in cue) == (wide, tall) for wide, tall, cue in boxes)


def test_on_a_phone_the_slider_and_its_panels_share_a_screen_with_legible_text(browser, show):
    show(make_history(), **PHONE)
    top, bottom, letters = ask(
        browser,
        """return [box(all(".controls")[0]).top,
          Math.max(...all(".panels figure").map((figure) => box(figure).bottom)),
          all("svg text:not([transform])").map((text) => box(text).height)];""",
    )
    assert 300 < bottom - top < PHONE["height"]
    assert min(letters) >= 11


def test_in_print_legends_keep_their_colours_without_backgrounds(browser, mixed):
    browser.open(mixed, width=720, media="print")
    x, y = ask(
        browser,
        """all("*").forEach((one) => one.style.setProperty("background", "none", "important"));
        all(".plane .legend i")[0].scrollIntoView({ block: "center" });
        const key = box(all(".plane .legend i")[0]);
        return [key.x + key.width / 2 + scrollX, key.y + key.height / 2 + scrollY];""",
    )
    spot = {"x": x, "y": y, "width": 1, "height": 1, "scale": 1}
    shot = browser.call("Page.captureScreenshot", clip=spot)
    pixel = imread(io.BytesIO(base64.b64decode(shot["data"])))[0, 0, :3]
    assert 255 * pixel == pytest.approx([0x1F, 0x77, 0xB4], abs=8)


def test_in_print_captions_stay_with_their_charts_and_tables_are_whole(browser, mixed):
    browser.open(mixed, width=720, media="print")
    cut = """return all(".table, .warnings").filter((one) =>
      one.scrollWidth > one.clientWidth + 1 || one.scrollHeight > one.clientHeight + 1).length"""
    assert ask(browser, cut) == 0
    # Columns break by the same rules as pages, and a script can see where they did.
    pieces = ask(
        browser,
        """const counts = [];
        const section = all("section")[0];
        for (let height = 400; height < 900; height += 20) {
          section.style.cssText = `column-width: 700px; column-fill: auto; height: ${height}px`;
          counts.push(...all("figure").map((figure) => figure.getClientRects().length));
        }
        return counts;""",
    )
    assert set(pieces) == {1}


@pytest.mark.parametrize("screen", [PHONE, {}], ids=["phone", "desk"])
@pytest.mark.parametrize(
    ("low", "high"), [(-3e-9, -1e-9), (-4e12, 9e12), (-123456.75, -123456.5), (-0.004, 0.001)]
)
def test_ticks_are_true_inside_the_chart_and_apart(browser, show, screen, low, high):
    clusters = Clusters([[low, low], [high, high]], [0, 1], [0, high - low], [0], [1])
    show(with_records(make_flow(0), clusters=clusters), **screen)
    faults, ticks, points, note = ask(
        browser,
        """const faults = [];
        for (const svg of all("svg")) {
          const [frame, texts] = [box(svg), all("text", svg)];
          texts.forEach((text, place) => {
            const a = box(text);
            if (a.left < frame.left - 1 || a.right > frame.right + 1) faults.push(text.textContent);
            for (const b of texts.slice(0, place).map(box)) {
              if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
                faults.push(text.textContent);
            }
          });
        }
        const upright = all(".clusters line").filter((line) => line.x1.baseVal.value === line.x2.baseVal.value);
        return [faults, upright.map((line) => [line.x1.baseVal.value, line.nextSibling.textContent]),
          all(".clusters circle").map((dot) => dot.cx.baseVal.value),
          all(".clusters .scales")[0].innerText];""",  # noqa: E501
    )
    assert faults == []
    scale = re.match(r"Unit 1 = axis(?: × (\S+?))?(?: ([+-] \S+))?;", note.replace("−", "-"))
    unit, origin = float(scale[1] or 1), float((scale[2] or "0").replace(" ", ""))
    for place, text in ticks:
        drawn = low + (place - points[0]) / (points[1] - points[0]) * (high - low)
        assert abs(origin + unit * float(text.replace("−", "-")) - drawn) < 0.01 * (high - low)
    assert len(ticks) >= 2


def test_links_are_filtered_and_sorted(browser, show):
    links = [(2, 0, 0.1), (0, 1, 0.4), (10, 1, 0.3), (2, 1, 0.02)]
    show(make_graph(nodes=[f"s{i}" for i in range(20)], links=links))

    def after(action):
        return ask(
            browser,
            """const field = (name) => all(`.links [name=${name}]`)[0];
            const set = (name, changes) => Object.assign(field(name), changes)
              .dispatchEvent(new Event("input", {bubbles: true}));
            """
            + action
            + """; return all(".links tbody tr").map((row) =>
              `${row.cells[0].innerText}>${row.cells[1].innerText}`);""",
        )

    assert after("") == ["s0>s1", "s10>s1", "s2>s0", "s2>s1"]
    assert after("set('target', {value: 's1'})") == ["s0>s1", "s10>s1", "s2>s1"]
    assert after("all('.links th button')[0].click()") == ["s0>s1", "s2>s1", "s10>s1"]
    assert after("set('least', {value: 0.1})") == ["s0>s1", "s10>s1"]
    assert after("set('source', {value: 's10'})") == ["s10>s1"]
    clear = "set('source', {selectedIndex: 0}); set('target', {selectedIndex: 0});"
    assert len(after(clear + "set('least', {value: ''}); set('significant', {checked: 0})")) == 200
    assert len(after("field('all').click()")) == 380


def test_distance_histograms_share_their_bins_across_steps(browser, show):
    def flow(step, farthest):
        edges = np.linspace(0, farthest, 5).tolist()
        clusters = Clusters([[0, 0], [1, 1]], [0, 0], edges, [1, 1, 1, 1], [0] * 4)
        return with_records(make_flow(step), clusters=clusters)

    show(fl.InformationFlow.concat([flow(0, 2), flow(1, 4)]))
    script = """return [0, 1].map((place) => (slideTo(place),
      all(".distances path[opacity]")[0].getAttribute("d").match(/[HV][^HVZ]+/g)));"""
    narrow, wide = (np.array([float(move[1:]) for move in path]) for path in ask(browser, script))
    assert narrow[1::2].tolist() == wide[1::2].tolist()
    heights = narrow[-1] - narrow[:-1:2]
    assert (heights / heights.sum()).tolist() == [0.5, 0.5, 0, 0]


def test_a_repeated_step_is_shown_each_time_and_is_not_its_own_peak(browser, show):
    again = with_records(make_flow(10), i_x=0.25, i_x_low=0.2, i_x_high=0.3)
    show(fl.InformationFlow.concat([make_flow(10), again]))
    script = """return [0, 1].map((place) => (slideTo(place),
      [all("output")[0].innerText, all(".layers td")[3].innerText]));"""
    assert ask(browser, script) == [["Step 10", "2.959"], ["Step 10 (measurement 2)", "0.250"]]
    assert "peak" not in ask(browser, "return document.body.innerText")


def test_a_picture_leaves_any_name_to_the_browser_as_text(browser, show):
    name = "降雨<b>$x$\x01\udce9"
    estimate = make_estimate(value=1.5e-5, variables={"x": (name,), "y": ("y",)})
    show([estimate, replace(make_graph(), nodes=(name, "b", "c"))])
    pictures = ask(
        browser,
        """return all("img").map((image) => {
          const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (one) => one.charCodeAt(0));
          const text = new TextDecoder().decode(bytes);
          const svg = new DOMParser().parseFromString(text, "image/svg+xml");
          return [image.naturalWidth, all("text", svg).map((one) => one.textContent).join(" ")];
        });""",
    )
    assert len(pictures) == 3 and "= 1.5e-05 nats" in pictures[0][1]
    assert all(width and "降雨<b>$x$\\x01\\udce9" in text for width, text in pictures)
