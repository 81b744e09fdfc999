"""The time left, in a log file and on a terminal."""

import pytest

from infoflow._runtime import progress


def run_tasks(monkeypatch, mode, n_tasks, seconds_each):
    clock = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    with progress.ProgressBar("Links", n_tasks, mode) as bar:
        for task in range(n_tasks):
            clock[0] += seconds_each
            bar.report(task, 1.0)


def test_a_log_gets_a_few_plain_lines_with_the_time_left(monkeypatch, capsys):
    run_tasks(monkeypatch, "auto", 1000, 5)
    lines = capsys.readouterr().err.split("\n")
    assert lines[0] == "Links: 0% in 00:15, about 1:23:05 left"
    assert lines[-2] == "Links: 100% in 1:23:20" and len(lines) < 30


@pytest.mark.parametrize(("mode", "seconds_each"), [("auto", 1), (False, 100)])
def test_short_or_silenced_work_writes_nothing(monkeypatch, capsys, mode, seconds_each):
    run_tasks(monkeypatch, mode, 10, seconds_each)
    assert capsys.readouterr() == ("", "")


def test_a_terminal_gets_a_bar_with_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_someone_is_watching", lambda: True)
    run_tasks(monkeypatch, True, 3, 1)
    assert "left" in (shown := capsys.readouterr().err) and "\r" in shown
