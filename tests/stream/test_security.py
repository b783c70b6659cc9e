"""SASL, TLS and ACLs against Apache Kafka."""

from contextlib import closing

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from tests.support import Pipeline, eventually, json_lines, numbered_posts
from worker.local.kafka import LocalKafka
from worker.local.processes import LOOPBACK, free_port

PASSWORD = "correct-horse-battery"
PORTS = {protocol: free_port() for protocol in ("SSL", "SASL_SSL", "SASL_PLAINTEXT")}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("keys"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    locks = {
        "server": serialization.NoEncryption(),
        "client": serialization.BestAvailableEncryption(PASSWORD.encode()),
    }
    for name, lock in locks.items():
        issued = authority.issue_cert(LOOPBACK)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
        pkcs8 = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock
        )
        (folder / f"{name}.pem").write_bytes(pkcs8 + issued.cert_chain_pems[0].bytes())
    return folder


@pytest.fixture(scope="module")
def secured(needs_java, keys):
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "server.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "ca.pem",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
        "super.users": "User:ANONYMOUS",
    }
    plain = f'plain.PlainLoginModule required user_ada="{PASSWORD}";'
    scram, users = "scram.ScramLoginModule required;", []
    for mechanism, module in {
        "PLAIN": plain,
        "SCRAM-SHA-256": scram,
        "SCRAM-SHA-512": scram,
    }.items():
        for listener in "sasl_ssl", "sasl_plaintext":
            key = f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config"
            properties[key] = f"org.apache.kafka.common.security.{module}"
        if module == scram:
            users += ["--add-scram", f"{mechanism}=[name=ada,password={PASSWORD}]"]
    with LocalKafka(keys, listeners=PORTS, properties=properties, format_options=users) as kafka:
        yield kafka


@pytest.fixture
def login(secured, keys, tmp_path):
    def pipeline(protocol, mechanism=None):
        settings = {"broker": f"{LOOPBACK}:{PORTS[protocol]}", "security_protocol": protocol}
        if protocol.endswith("SSL"):
            settings["ssl_cafile"] = keys / "ca.pem"
        if mechanism:
            settings |= {
                "sasl_mechanism": mechanism,
                "sasl_username": "ada",
                "sasl_password": PASSWORD,
            }
        else:
            settings |= {"ssl_certfile": keys / "client.pem", "ssl_key_password": PASSWORD}
        return Pipeline(secured.address, tmp_path, **settings)

    return pipeline


@pytest.mark.parametrize(
    "way",
    ["SASL_SSL PLAIN", "SASL_SSL SCRAM-SHA-512", "SASL_PLAINTEXT SCRAM-SHA-256", "SSL"],
)
def test_the_worker_and_every_command_log_in_and_no_secret_is_logged(login, way):
    with login(*way.split()) as p:
        sent = p.run("send", "-", stdin='{"id": 1, "text": "You are a stupid idiot, zebra."}\n')
        assert sent.returncode == 0, sent.stderr
        p.send([b"{zebra"])
        worker = p.start(options=["-l", "debug"])
        p.drain()
        assert [v["id"] for v in json_lines(p.run("tail", "--count", 1).stdout)] == ["1"]
        assert "sent 1 dead letters" in p.run("replay").stderr
        assert worker.stop() == 0
        assert "DEBUG" in worker.output()
        assert PASSWORD not in worker.output()
        assert "zebra" not in worker.output()


@pytest.mark.parametrize(
    ("change", "cause", "fix"),
    [
        ({"sasl_password": "wrong-password"}, "refused the login", "_SASL_PASSWORD"),
        ({"ssl_cafile": ""}, "certificate verify failed", "POSTSIEVE_SSL_CAFILE"),
    ],
)
def test_a_wrong_credential_gives_one_line(login, change, cause, fix):
    with login("SASL_SSL", "SCRAM-SHA-512") as p:
        [line] = p.run("tail", **change).stderr.splitlines()
    assert cause in line
    assert fix in line
    assert "wrong-password" not in line


def test_a_worker_that_may_not_make_topics_carries_on_and_one_that_may_not_write_stops(
    login, secured, tmp_path
):
    def set_acl(operation, permission, kind, name):
        pattern = ResourcePattern(kind, name, ACLResourcePatternType.LITERAL)
        with closing(KafkaAdminClient(bootstrap_servers=secured.address)) as admin:
            assert not admin.create_acls([ACL("User:ada", "*", operation, permission, pattern)])[
                "failed"
            ]

    with login("SASL_PLAINTEXT", "PLAIN") as p:
        dead = f"{p.settings.group}.forbidden"
        set_acl(ACLOperation.CREATE, ACLPermissionType.DENY, ResourceType.CLUSTER, "kafka-cluster")
        set_acl(ACLOperation.ALL, ACLPermissionType.DENY, ResourceType.TOPIC, dead)
        p.make_topics().send(numbered_posts(10))
        (policy := tmp_path / "policy.toml").write_text("format_version = 1")
        worker = p.start(dead_topic=dead, policy=policy)
        p.drain()
        assert f"cannot make topic {dead} (TopicAuthorizationFailedError)" in worker.output()

        # A changed policy whose queue may not be written to is refused, and so stops nothing.
        queue = p.settings.review_topic
        set_acl(ACLOperation.READ, ACLPermissionType.ALLOW, ResourceType.TOPIC, queue)
        policy.write_text("review.audit = 1")
        eventually(lambda: f"cannot write to {queue}" in worker.output())

        p.send([b"{"])
        assert worker.process.wait(120) == 1
        assert f"refuses records for {dead}" in worker.last_words()
        assert p.committed() == 10
