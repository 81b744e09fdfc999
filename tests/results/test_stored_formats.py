"""Files written by a release must open whole in every later one. Never rewrite them."""

import json
import shutil
from pathlib import Path

import pytest

import infoflow as fl
from infoflow._results.base import FORMAT_VERSION
from infoflow._results.loading import _CLASSES, from_dict
from infoflow._runtime import Run
from infoflow._runtime.checkpoint import Checkpoint

FOLDER = Path(__file__).with_name("format_1")
RESULTS = sorted(Path(__file__).parent.glob("format_*/*.json"))


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_result_keeps_every_field(path):
    stored, loaded = json.loads(path.read_bytes()), fl.load(path).to_dict()
    assert_kept(stored, loaded)


def assert_kept(stored, loaded):
    """A result, and each result inside it, may have gained fields."""
    if isinstance(stored, dict) and "format_version" in stored:
        for key in stored.keys() - {"infoflow_version", "format_version"}:
            assert_kept(stored[key], loaded[key])
    elif isinstance(stored, list):
        for pair in zip(stored, loaded, strict=True):
            assert_kept(*pair)
    else:
        assert loaded == stored


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_result_that_has_lost_a_part_is_usable_or_an_input_error(path):
    stored = json.loads(path.read_bytes())
    damaged = [stored | {field: {}} for field in stored]
    for field in ("settings", "diagnostics", "variables"):
        for key in (own := stored.get(field, {})):
            damaged += [stored | {field: {it: own[it] for it in own if it != key}}]
            damaged += [stored | {field: own | {key: None}}]
    n_refused = 0
    for content in damaged:
        try:
            result = from_dict(content, "a.json")
        except fl.InputError as error:
            n_refused += "a.json" in str(error)
        else:
            assert repr(result.to("bits")) and result.methods()
            assert not hasattr(result, "to_frame") or len(result.to_frame().columns)
    assert n_refused


def test_every_kind_has_a_file_of_the_present_format():
    latest = Path(__file__).with_name(f"format_{FORMAT_VERSION}")
    assert {json.loads(path.read_bytes())["kind"] for path in latest.iterdir()} == set(_CLASSES)


@pytest.mark.filterwarnings("ignore:The checkpoint .* was begun by")
def test_a_checkpoint_keeps_every_finished_task(tmp_path):
    path = shutil.copy(FOLDER / "work.checkpoint", tmp_path)
    checkpoint = Checkpoint(path, {"data": "x"}, Run(0), True)
    found = checkpoint.map(lambda key, run: "done again", [("a",), ("b", "é")], "work")
    assert found == [[1, float("inf")], [2, float("inf")]]
