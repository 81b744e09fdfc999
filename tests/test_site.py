"""The manual as a site, in a browser with no network."""

import re
from pathlib import Path

import pytest
from browser import CHROMIUM, Browser
from sphinx.cmd.build import build_main

DOCS = Path(__file__).parents[1] / "docs"
LOOK = """(async () => {
  await MathJax.startup.promise;
  await document.fonts.ready;
  const all = (selector) => [...document.querySelectorAll(selector)];
  return {
    set: all("mjx-container").length,
    wrong: all("merror, mtext[mathcolor=red]").map((one) => one.textContent),
    fonts: [...document.fonts].map((font) => font.status),
    sources: all("script[src], link[href]").map((one) => one.src ?? one.href),
  };
})()"""


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium: apt-get install chromium")
def test_every_equation_is_set_from_the_files_of_the_site(tmp_path):
    pages = [page.read_text("utf-8") for page in sorted(DOCS.rglob("*.md"))]
    equations = [one for page in pages for one in re.findall(r"\$\$.+?\$\$", page, re.DOTALL)]
    (tmp_path / "contents.md").write_text("\n\n".join(["# Equations", *equations]), "utf-8")
    site = tmp_path / "site"
    assert build_main(["--quiet", "--conf-dir", str(DOCS), str(tmp_path), str(site)]) == 0
    with Browser(tmp_path / "profile") as browser:
        browser.open(site / "contents.html")
        seen = browser.evaluate(LOOK)
    assert seen["set"] == len(equations) > 10 and seen["wrong"] == []
    assert "loaded" in seen["fonts"] and "error" not in seen["fonts"]
    assert all(source.startswith(site.as_uri()) for source in seen["sources"])
