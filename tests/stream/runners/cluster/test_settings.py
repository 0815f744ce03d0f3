import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.errors import BadInput, Unavailable
from slabtrace.storage.connection import connect
from slabtrace_app.servers.setup.certificates import AUTHORITY_FILE, ensure_certificates
from slabtrace_app.servers.setup.network import free_port
from slabtrace_stream.runners.cluster.settings import parse_url
from slabtrace_stream.runners.cluster.topics import ensure_topic, require_answer
from tests.support.plant import slabtrace


@pytest.mark.parametrize(
    ("url", "servers"),
    [
        ("kafka://k1", ("k1:9092",)),
        ("localhost:19092", ("localhost:19092",)),
        ("kafka://k1:1,k2.plant:2,[::1]:3/", ("k1:1", "k2.plant:2", "[::1]:3")),
    ],
)
def test_the_servers_of_a_url(url, servers):
    assert parse_url(url).servers == servers


def test_a_login_is_decoded_and_never_shown():
    kafka = parse_url("kafkas://the%20plant:s%40cret@k1?mechanism=scram-sha-256")
    options = kafka.client_options()
    assert (kafka.username, kafka.password) == ("the plant", "s@cret")
    assert (options["security_protocol"], kafka.mechanism) == ("SASL_SSL", "SCRAM-SHA-256")
    assert "cret" not in f"{kafka} {kafka!r}"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://u:secret@k1", "must be kafka://"),
        ("kafka://u:secret@k1:99999", "must be kafka://"),
        ("kafka://u:secret/x@k1", "must be kafka://"),
        ("kafka://u:secret@k1?mechanism=PLAIN", "unencrypted"),
        ("kafka://u:secret@k1?mechanism=kerberos", "SCRAM-SHA-512"),
        ("kafka://k1?ca=ca.crt", "must start with kafkas://"),
        ("kafkas://k1?ca=/no/such/file", "/no/such/file"),
        ("kafka://k1?password=secret", "unknown option"),
        ("kafka://k1?prefix=a/b", "prefix"),
        ("kafka://k1?partitions=0", "partitions"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause(url, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        parse_url(url)
    assert "secret" not in str(refusal.value)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"k1:@/?&=,[]%\0²", "kafka://", "prefix=", "replicas="])))
def test_any_text_is_a_url_or_bad_input(parts):
    try:
        kafka = parse_url("".join(parts))
    except BadInput:
        return
    assert all(0 < int(server.rpartition(":")[2]) < 65536 for server in kafka.servers)


def test_each_plant_has_topics_of_its_own_unless_the_url_names_them(redis_url):
    redis, kafka = connect(redis_url), parse_url("kafka://k1")
    first = kafka.with_prefix(redis).topic("frames")
    assert kafka.with_prefix(redis).topic("frames") == first
    redis.flushall()
    assert kafka.with_prefix(redis).topic("frames") != first
    assert parse_url("k1?prefix=north").with_prefix(redis).topic("frames") == "north.frames"


def test_kafka_refuses_a_wrong_password_and_we_refuse_a_wrong_certificate(kafka, tmp_path):
    url = f"{kafka.secure_url}&prefix=logins&partitions=1"
    require_answer(parse_url(url))
    ensure_topic(parse_url(url), "readings")
    ensure_certificates(tmp_path, ["127.0.0.1"])
    for wrong in (url.replace("@", "x@"), f"{url}&ca={tmp_path / AUTHORITY_FILE}"):
        with pytest.raises(Unavailable, match=r"cannot use Kafka at .* TLS or the login"):
            ensure_topic(parse_url(wrong), "readings")


def test_a_kafka_that_is_not_there_is_named():
    place = f"127.0.0.1:{free_port()}"
    with pytest.raises(Unavailable, match=f"Kafka at {place}: it is not running there"):
        require_answer(parse_url(place))


def test_a_plant_with_no_kafka_says_so(tmp_path):
    slabtrace("--plant", tmp_path, "init")
    assert "has no Kafka" in slabtrace("--plant", tmp_path, "bridge", status=2).stderr


def test_a_plant_whose_kafka_is_not_there_fails_to_start(tmp_path):
    ports = ["--mqtt-port=0", "--redis-port=0", "--http-port=0"]
    up = ["--plant", tmp_path, "up", *ports, f"--kafka-url=127.0.0.1:{free_port()}"]
    assert "it is not running there" in slabtrace(*up, status=1).stderr
