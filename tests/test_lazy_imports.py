import subprocess
import sys

import pytest

HELP = """
import runpy, sys
sys.argv = ["infoflow", "--help"]
try:
    runpy.run_module("infoflow", run_name="__main__")
except SystemExit as stop:
    assert not stop.code
"""
ESTIMATE = """
import infoflow as fl
chain = fl.datasets.gaussian_chain(300, rng=0)
fl.mutual_information(chain.x, chain.y, given=chain.z, estimator={})
"""
HEAVY = {"torch", "numba", "matplotlib", "distributed"}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import infoflow as fl; fl.Classifier.as_published(); fl.MIDiff(); fl.KSG()", HEAVY),
        (HELP, HEAVY),
        (ESTIMATE.format("'gaussian'"), HEAVY),
        (ESTIMATE.format("'ksg'"), {"torch"}),
        (ESTIMATE.format("fl.Classifier(n_trials=1, epochs=1)"), {"torch"}),
        (ESTIMATE.format("fl.Density()"), {"torch"}),
    ],
    ids=["import", "help", "gaussian", "ksg", "classifier", "density"],
)
def test_slow_imports_wait_until_they_are_needed(code, unwanted):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "infoflow" in loaded
    assert not unwanted.intersection(loaded)
