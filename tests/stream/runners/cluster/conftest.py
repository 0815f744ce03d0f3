import pytest

from tests.support.kafka import KafkaServer
from tests.support.maven import missing_tools


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    if reason := missing_tools():
        pytest.skip(reason)
    with KafkaServer(tmp_path_factory.mktemp("kafka ñ")) as server:
        yield server


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    from tests.support.s3 import S3Server

    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="module")
def s3(s3_server):
    """This process and its children find the test's S3 server at s3://."""
    from s3fs import S3FileSystem

    with pytest.MonkeyPatch.context() as patch:
        for name, value in s3_server.environment.items():
            patch.setenv(name, value)
        patch.setattr(S3FileSystem, "cachable", False)  # it would keep the login that it first saw
        yield s3_server
