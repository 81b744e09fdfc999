import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from report_examples import Page, make_estimate, make_graph, make_test

import infoflow as fl
from infoflow._cli import main


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("again").mkdir()
    make_estimate().save("age.json")
    make_estimate(value=0.75).save("again/age.json")
    make_test().save("income.json")
    Path("table.csv").write_text("a,b\n1,2\n")
    Path("damaged.json").write_text(json.dumps(make_graph().to_dict() | {"settings": {}}))


def run(words):
    return CliRunner().invoke(main, ["report", *words.split()])


@pytest.mark.parametrize(
    ("flag", "name"), [("", "report.html"), ("-o a.html", "a.html"), ("--path b.html", "b.html")]
)
def test_the_page_is_the_librarys_with_file_names_as_headings(flag, name):
    done = run(f"age.json income.json --title Survey {flag}")
    assert (done.exit_code, done.stdout) == (0, f"Wrote {name}\n")
    fl.report({"age": make_estimate(), "income": make_test()}, "direct.html", title="Survey")
    assert Path(name).read_bytes() == Path("direct.html").read_bytes()


def test_a_pattern_names_files_and_an_earlier_page_is_replaced():
    assert run("income.json -o page").exit_code == run("*/age.json -o page").exit_code == 0
    assert "0.7500" in Page(Path("page")).text


def test_files_of_one_name_are_both_kept():
    assert run("age.json again/age.json").exit_code == 0
    text = Page(Path("report.html")).text
    assert all(part in text for part in ("0.2500", "0.7500", str(Path("again/age.json"))))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "Missing argument"),
        ("absent.json", "absent.json"),
        ("table.csv", "table.csv is not a saved result"),
        ("damaged.json", "damaged.json is damaged"),
        ("age.json out.html", "use --output out.html"),
        ("age.json -o age.json", "would replace it"),
        ("income.json -o age.json", "would replace it"),
        ("age.json -o again", "is a directory"),
        ("age.json -o absent/out.html", "absent/out.html"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(words, cause):
    done = run(words)
    assert done.exit_code == 2 and cause in done.stderr
    assert not list(Path().rglob("*.html"))
    assert fl.load("age.json") == make_estimate()
