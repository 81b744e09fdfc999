import numpy as np
import pytest

import infoflow as fl

SIZES = {"sixteen": 16, "twenty": 20, "shaped": 4, "awkward": 17, "nulls": 12}


@pytest.mark.parametrize("name", [*SIZES, "final"])
def test_every_task_has_its_rows_a_truth_and_a_seed_that_replays_it(name):
    tasks = fl.datasets.suite(name)
    assert len(tasks) == SIZES.get(name, len(tasks))
    for draw in tasks.values():
        task, again = draw(51, rng=0), draw(51, rng=0)
        assert {len(side) for side in (task.x, task.y, task.z) if side is not None} == {51}
        assert 0 <= task.truth < 20 and np.array_equal(task.y, again.y)


def test_the_final_set_shares_no_task_with_the_others():
    others = {key for name in SIZES for key in fl.datasets.suite(name)}
    assert not others & set(fl.datasets.suite("final"))
