import pytest

from infoflow import InputError
from infoflow._runtime import memory, require_memory


def test_more_than_any_machine_has_is_refused_with_the_numbers():
    with pytest.raises(InputError, match=r"^sorting needs about 1,000,000.0 GB .* free .*Do less"):
        require_memory(1e15, "sorting", "Do less.")


@pytest.mark.parametrize(
    ("line", "folder", "files", "prefix"),
    [
        ("0::/job/step", "", ("memory.max", "memory.current"), ""),
        (
            "4:memory:/job/step",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes"),
            "total_",
        ),
    ],
)
def test_a_parent_cgroup_binds_and_caches_are_free(
    tmp_path, monkeypatch, line, folder, files, prefix
):
    for group, limit in (("job", 100_000_000), ("job/step", "max")):
        (path := tmp_path / folder / group).mkdir(parents=True)
        (path / files[0]).write_text(f"{limit}\n")
        (path / files[1]).write_text("90000000\n")
        (path / "memory.stat").write_text(f"anon 5\n{prefix}inactive_file 40000000\n")
    (tmp_path / "own").write_text(f"1:cpu:/\n{line}\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)

    require_memory(49e6, "sorting", "Do less.", mapped=60e6)
    with pytest.raises(InputError, match=r"51 MB of memory, and 50 MB is free .*cgroup"):
        require_memory(51e6, "sorting", "Do less.")
