import pytest

from tests.edge.line import Mosquitto, Receiver


@pytest.fixture
def mosquitto(tmp_path):
    broker = Mosquitto(tmp_path)
    broker.start()
    yield broker
    broker.kill()


@pytest.fixture
def receiver(mosquitto):
    with Receiver(mosquitto.login) as server:
        yield server
