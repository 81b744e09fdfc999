"""Every work that the package or its methods pages cite is in the bibliography."""

import re
from pathlib import Path

from infoflow._results.methods.citations import REFERENCES

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "methods" / "bibliography.md"
WORKS = [" ".join(entry.split()) for entry in PAGE.read_text("utf-8").split("\n- ")[1:]]
# The last name before a year: "Bishop (1994)", "Shah and Peters 2020", "Rao's (1948)".
CITATION = re.compile(r"([A-Z][a-zö][\w-]+)(?:'s| et al\.)?,? \(?(19\d\d|20[0-2]\d)[);,]")


def unlisted(text):
    authors = [re.match(r"(.+?) \((\d{4})\)\. ", work).groups() for work in WORKS]
    return [
        f"{name} {year}"
        for name, year in CITATION.findall(" ".join(text.split()))
        if not any(name in names and year == when for names, when in authors)
    ]


def test_a_methods_paragraph_gives_each_work_as_the_bibliography_does():
    assert [work for work in REFERENCES.values() if work not in WORKS] == []


def test_the_source_and_the_methods_pages_cite_only_listed_works():
    assert unlisted("Bishop (1994), Bishop (1995) and (Nobody et al.\n 2020)") == [
        "Bishop 1995",
        "Nobody 2020",
    ]
    paths = {*(ROOT / "src").rglob("*.py"), *PAGE.parent.glob("*.md")} - {PAGE}
    found = {path.name: unlisted(path.read_text("utf-8")) for path in paths}
    assert {name: works for name, works in found.items() if works} == {}
