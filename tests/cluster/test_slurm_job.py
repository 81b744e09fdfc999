"""The manual's Slurm script, run as it is written, with this machine as its only node."""

import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import chdir, suppress
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import dask.config
import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from distributed import Client
from local_cluster import DEADLINE

from infoflow._cli import main

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("openssl"), reason="needs Linux and openssl"
)

MANUAL = Path(__file__).parents[2] / "docs" / "scale.md"
STAND_INS = {
    "hostname": "echo 127.0.0.1",
    "srun": 'shift; exec "$@"',
    "dask": f'role=$1; shift; exec "{sys.executable}" -m "distributed.cli.dask_$role" "$@"',
    # It hands its words and settings to the tests, and keeps the job alive until they are done.
    "infoflow": 'echo "$@"; env | grep ^DASK_; echo; cat',
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name, body in STAND_INS.items():
        (home / name).write_text(f"#!/bin/sh\n{body}\n")
        (home / name).chmod(0o700)
    series = np.random.default_rng(0).normal(size=(100, 2))
    np.savetxt(home / "series.csv", series, delimiter=",", header="a,b", comments="")
    (script,) = re.findall(r"```bash\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    with (home / "job.log").open("w") as log:
        process = subprocess.Popen(
            ["bash", "-c", script],
            env=os.environ | {"HOME": str(home), "PATH": f"{home}:{os.environ['PATH']}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            umask=0,
            start_new_session=True,
        )
    try:
        words = process.stdout.readline().split()
        assert words, (home / "job.log").read_text()
        lines = iter(lambda: process.stdout.readline().strip(), "")
        settings = dask.config.collect_env(dict(line.split("=", 1) for line in lines))
        file = Path(words[words.index("--scheduler") + 1])
        job = SimpleNamespace(home=home, words=words, file=file, process=process)
        job.config = dask.config.merge(dask.config.config, settings)["distributed"]
        with (
            dask.config.set(distributed=job.config),
            Client(scheduler_file=file, set_as_default=False) as client,
        ):
            client.wait_for_workers(1, timeout=DEADLINE)
            (worker,) = client.scheduler_info()["workers"].items()
            addresses = client.scheduler.address, worker[0], worker[1]["nanny"]
        job.ports = {int(address.rpartition(":")[2]) for address in addresses}
        yield job
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run(job, *more):
    with chdir(job.home):
        return CliRunner().invoke(main, [*job.words, "--estimator=gaussian", "--seed=0", *more])


def greeting(port, context):
    """Dask speaks first to whoever it lets in."""
    with socket.create_connection(("127.0.0.1", port), timeout=DEADLINE) as plain:
        try:
            with context.wrap_socket(plain) as secure:
                return secure.recv(1)
        except (ssl.SSLError, ConnectionError):
            return b""


@pytest.fixture(scope="module")
def other_key(tmp_path_factory):
    file = tmp_path_factory.mktemp("other") / "key.pem"
    words = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=infoflow"
    subprocess.run([*words.split(), "-keyout", file, "-out", file], check=True, capture_output=True)
    return str(file)


def test_the_command_of_the_job_gives_the_local_answer(job):
    with dask.config.set(distributed=job.config):
        assert run(job).exit_code == 0
    words = [*job.words[: job.words.index("--scheduler")], "--estimator=gaussian", "--seed=0"]
    with chdir(job.home):
        local = CliRunner().invoke(main, [*words, "--json"])
    assert json.loads((job.home / "graph.json").read_text()) == json.loads(local.stdout)


def test_only_its_owner_can_read_the_key(job):
    paths = job.file.parent, job.file.with_name("key.pem")
    assert [path.stat().st_mode & 0o077 for path in paths] == [0, 0]


def test_the_scheduler_the_worker_and_its_nanny_let_in_only_the_key_of_the_job(job, other_key):
    contexts = [ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) for _ in range(3)]
    for context in contexts:  # so that any refusal is the server's
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    contexts[1].load_cert_chain(other_key)
    contexts[2].load_cert_chain(job.file.with_name("cert.pem"), job.file.with_name("key.pem"))
    for port in job.ports:
        assert [bool(greeting(port, context)) for context in contexts] == [False, False, True]


def test_every_other_port_is_local_and_serves_nothing(job):
    processes = psutil.Process(job.process.pid).children(recursive=True)
    sockets = [it for process in processes for it in process.net_connections()]
    assert {it.laddr.ip for it in sockets} == {"127.0.0.1"}
    others = {it.laddr.port for it in sockets if it.status == psutil.CONN_LISTEN} - job.ports
    assert len(others) == 2
    for port in others:
        for page in ("/health", "/info/main/workers.html", "/json/identity.json"):
            connection = HTTPConnection("127.0.0.1", port, timeout=DEADLINE)
            connection.request("GET", page)
            assert connection.getresponse().status == 404
            connection.close()


@pytest.mark.parametrize(
    ("key", "protocol", "message"),
    [
        (None, "tls", "uses TLS, and there is no key"),
        (None, "tcp", "no Dask scheduler answers"),
        ("other", "tls", "to the key in Dask's settings"),
        ("other", "tcp", "encryption required"),
        ("missing.pem", "tls", "cannot be used"),
    ],
)
def test_a_command_without_the_key_is_turned_away(job, other_key, key, protocol, message):
    file = other_key if key == "other" else key
    settings = {"tls.ca-file": file, "tls.client.cert": file, "require-encryption": bool(key)}
    settings["timeouts.connect"] = "0.3s"
    address = json.loads(job.file.read_text())["address"].replace("tls", protocol)
    with dask.config.set({f"distributed.comm.{name}": it for name, it in settings.items()}):
        result = run(job, "--scheduler", address)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_job_ends_well_and_takes_its_key_along(job):
    job.process.stdin.close()
    assert job.process.wait(DEADLINE) == 0
    assert not job.file.parent.exists()
