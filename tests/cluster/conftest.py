import pytest
from distributed import Client
from local_cluster import DEADLINE, Cluster


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture(scope="module")
def connection(shared_cluster):
    with Client(shared_cluster.address, timeout=DEADLINE, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(shared_cluster, connection):
    """Of two single-threaded workers. Any that an earlier test killed are replaced."""
    shared_cluster.keep_workers(2, connection)
    return connection
