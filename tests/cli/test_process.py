"""What only a process of its own can show."""

import signal
import subprocess
import sys

import numpy as np
import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_mi_loads_no_other_command_and_no_other_format(tmp_path):
    code = """
import sys
from infoflow._cli import main
main(standalone_mode=False)
print(*sys.modules)
"""
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"{i % 7}.5,{i}.5\n" for i in range(50)))
    flags = ["--x", "x", "--y", "y", "--estimator", "gaussian"]
    out, err = python(code, "mi", tmp_path / "a.csv", *flags).communicate()
    loaded = set(out.split())
    assert "infoflow._cli.mi" in loaded, err
    assert not loaded & {"infoflow._cli.graph", "infoflow._independence", "infoflow._report"}
    assert not loaded & {"scipy.stats", "python_calamine", "pandas", "numba", "torch"}


def test_import_and_help_load_nothing_heavy():
    code = """
import sys, infoflow
from infoflow._cli import main
for words in [[], *([name] for name in main.commands)]:
    main([*words, "--help"], standalone_mode=False)
print(sorted({"torch", "numba", "matplotlib", "polars", "pandas"} & set(sys.modules)))
"""
    out, err = python(code).communicate()
    assert out.splitlines()[-1] == "[]", err


@posix_only
def test_ctrl_c_ends_compiled_code_without_a_traceback(tmp_path):
    code = """
import hashlib, signal
from infoflow._cli import main, mi
def endless(*args, **kwargs):
    print("working", flush=True)
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)
mi.mutual_information = endless
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""
    (tmp_path / "a.csv").write_text("x,y\n1.5,2.5\n")
    with python(code, "mi", tmp_path / "a.csv", "--x", "x", "--y", "y") as process:
        try:
            assert process.stdout.readline() == "working\n"
            process.send_signal(signal.SIGINT)
            _, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT and "Traceback" not in err


@posix_only
def test_ctrl_c_while_the_reader_loads_is_not_lost():
    code = """
import signal, sys
from infoflow._cli import main
def interrupt(event, details):
    if event == "import" and details[0] == "infoflow._tables.parquet" and "polars" in sys.modules:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""
    process = python(code, "mi", __file__, "--x", "x", "--y", "y")
    _, err = process.communicate()
    assert (process.returncode, err) == (-signal.SIGINT, "")


@linux_only
def test_work_beyond_a_memory_cap_is_refused_with_the_numbers(tmp_path):
    code = """
import psutil, resource
from infoflow._cli import main
cap = psutil.Process().memory_info().vms + 2000 * 10**6
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
main()
"""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 50_000))
    np.savez(tmp_path / "a.npz", x=x, y=y, z=rng.integers(2000, size=50_000))
    flags = ["--x", "x", "--y", "y", "--given", "z", "--discrete", "z", "--estimator", "gaussian"]
    process = python(code, "mi", tmp_path / "a.npz", *flags)
    _, err = process.communicate()
    assert process.returncode == 2, err
    assert "50,000 rows of 3 columns needs about 3.0 GB" in err and "ulimit -v" in err


@linux_only
@pytest.mark.parametrize(
    ("arguments", "library"), [("mi --x x --y y", "polars"), ("flow a:b --inputs", "torch")]
)
def test_a_library_that_cannot_load_under_a_memory_cap_is_named(arguments, library):
    code = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (600 * 10**6,) * 2)
from infoflow._cli import main
main()
"""
    process = python(code, *arguments.split(), __file__)
    _, err = process.communicate()
    assert process.returncode == 2, err
    assert err.startswith(f"Error: loading {library} needs about") and err.count("\n") == 1
