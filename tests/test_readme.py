import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run_examples(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec("\n".join(blocks), names)
    return names


def test_the_start_page_finds_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("docs/start.md")
    ranking = names["ranking"]
    assert ranking.features == ("heat", "swimmers", "price", "shop")
    assert ranking.adjusted_pvalues[-1] > 0.05
    assert names["swimmers"].value < 0.01
    assert names["price"].value > 3 * ranking.values[2]
    assert names["test"].pvalue > 0.05


def test_the_examples_run_and_are_right(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("README.md")
    assert names["found"].value == pytest.approx(names["task"].truth, abs=0.06)
    assert (names["graph"].adjacency == names["network"].adjacency).all()
    assert (tmp_path / "report.html").stat().st_size > 10_000


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/**/*.md")], ids=lambda p: str(p.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
