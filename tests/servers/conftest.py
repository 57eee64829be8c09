import os
import uuid
from importlib.util import find_spec

import pytest

from tests.servers import launch


def need(*, module, programs=()):
    missing = [name for name in programs if not launch.program(name)]
    missing += [] if find_spec(module) else [f"the Python package {module}"]
    if missing:
        stop = pytest.fail if os.environ.get("STREAMBOW_REQUIRE_SERVERS") == "1" else pytest.skip
        stop(f"needs {' and '.join(missing)}")


@pytest.fixture(scope="session")
def redis():
    need(module="redis", programs=["redis-server", "openssl"])
    with launch.Redis("--appendonly", "yes") as server:
        yield server


@pytest.fixture(scope="session")
def dovecot():
    need(module="imapclient", programs=["dovecot", "openssl"])
    with launch.Dovecot() as server:
        yield server


@pytest.fixture(scope="session")
def kafka():
    need(module="confluent_kafka")
    with launch.Kafka(os.environ.get("STREAMBOW_TEST_KAFKA")) as server:
        yield server


@pytest.fixture
def name():
    """A stream, topic or mail user that no other test has."""
    return f"test{uuid.uuid4().hex[:12]}"


@pytest.fixture(autouse=True)
def own_credentials(monkeypatch):
    for variable in ("IMAP_TOKEN", "REDIS_PASSWORD"):
        monkeypatch.delenv(f"STREAMBOW_{variable}", raising=False)
    monkeypatch.setenv("STREAMBOW_IMAP_PASSWORD", launch.PASSWORD)
