"""Files written in format version 1 must open whole in every release. Never rewrite them."""

import json
import shutil
from pathlib import Path

import pytest

import infoflow as fl
from infoflow._runtime import Run
from infoflow._runtime.checkpoint import Checkpoint

FOLDER = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", ["estimate", "unbounded", "independence", "graph", "flow"])
def test_a_result_keeps_every_field(name):
    path = FOLDER / f"{name}.json"
    stored, loaded = json.loads(path.read_bytes()), fl.load(path).to_dict()
    del stored["infoflow_version"], stored["format_version"]
    assert {key: loaded[key] for key in stored} == stored


@pytest.mark.filterwarnings("ignore:The checkpoint .* was begun by")
def test_a_checkpoint_keeps_every_finished_task(tmp_path):
    path = shutil.copy(FOLDER / "work.checkpoint", tmp_path)
    checkpoint = Checkpoint(path, {"data": "x"}, Run(0), True)
    found = checkpoint.map(lambda key, run: "done again", [("a",), ("b", "é")], "work")
    assert found == [[1, float("inf")], [2, float("inf")]]
