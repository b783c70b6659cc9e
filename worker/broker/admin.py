"""Create topics, and ask the cluster about its topics, its limits and its consumer groups."""

import hashlib
import logging
from collections.abc import Iterable

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource
from kafka.errors import KafkaError, TopicAlreadyExistsError

from worker.errors import BrokerError, SettingsError
from worker.policy import Policy
from worker.settings import Settings

log = logging.getLogger(__name__)

# No larger record is read whole or published, whatever the broker allows.
MAX_MESSAGE_BYTES = 16 << 20
_EVENT_HUBS_REQUEST_BYTES = 1_046_528
_REQUEST_LIMIT = "socket.request.max.bytes"


def ensure_topics(
    admin: KafkaAdminClient, topics: Iterable[str], partitions: int, *, cleanup: str | None = None
) -> None:
    """Create those of `topics` that are missing, with the broker's default replication.

    `cleanup` is their `cleanup.policy`. A refusal is only logged, since it may be another team's
    job to create topics.
    """
    existing = admin.list_topics()
    configs = {"cleanup.policy": cleanup} if cleanup else {}
    for topic in (topic for topic in dict.fromkeys(topics) if topic not in existing):
        try:
            admin.create_topics(
                {topic: {"num_partitions": partitions, "configs": configs}}, wait_for_metadata=True
            )
        except TopicAlreadyExistsError:
            pass
        except KafkaError as error:
            log.warning("cannot make topic %s (%s); carrying on", topic, type(error).__name__)
        else:
            log.info("made topic %s with %d partition%s", topic, partitions, "s" * (partitions > 1))


def ensure_verdict_topics(admin: KafkaAdminClient, settings: Settings, policy: Policy) -> None:
    """Create the missing topics that get verdicts. Tombstones erase only in a compacted one."""
    cleanup = "compact,delete" if policy.rules.verdicts.deletions else None
    topics = [settings.labelled_topic, *policy.topics]
    ensure_topics(admin, topics, settings.partitions, cleanup=cleanup)


def check_writable(admin: KafkaAdminClient, topics: list[str]) -> None:
    """Raise `BrokerError` if a topic is missing, or the broker says that it may not be written."""
    for topic in admin.describe_topics(topics):
        allowed = topic.get("authorized_operations")
        if topic["error_code"] or (allowed and "WRITE" not in allowed):
            raise BrokerError(
                f"cannot write to {topic['name']}: make the topic, and check this user's ACLs"
            )


def topic_id(admin: KafkaAdminClient, topic: str) -> str | None:
    """Return the id that tells a topic from an earlier one of the same name.

    It is None if the broker shows no such topic, and empty if the broker has no topic ids, as
    before Kafka 2.8.
    """
    [described] = admin.describe_topics([topic])
    return None if described["error_code"] else str(described.get("topic_id") or "")


def request_capacity(admin: KafkaAdminClient, settings: Settings) -> int:
    """Return how many bytes of records one produce request may carry.

    A broker answers a larger request by closing the connection, which looks like an outage.
    """
    limit = settings.max_request_bytes or _request_limit(admin) or _EVENT_HUBS_REQUEST_BYTES
    for_framing = limit // 32
    return min(limit - for_framing, MAX_MESSAGE_BYTES)


def _request_limit(admin: KafkaAdminClient) -> int | None:
    """Return the lowest of the brokers' limits, or None if they do not tell this user."""
    try:
        brokers = [
            ConfigResource("BROKER", str(broker["broker_id"]), {_REQUEST_LIMIT: None})
            for broker in admin.describe_cluster()["brokers"]
            if not broker.get("is_fenced")
        ]
        described = admin.describe_configs(brokers, config_filter="all").get("broker", {})
    except KafkaError:
        return None
    limits = (configs.get(_REQUEST_LIMIT, {}).get("value") for configs in described.values())
    return min((int(limit) for limit in limits if limit), default=None)


def worker_client_id(settings: Settings) -> str:
    """Return the client id of a worker's consumer: its input and its outputs, hashed."""
    outputs = f"{settings.labelled_topic} {settings.flagged_topic}"
    return f"postsieve-{_short_hash(settings.raw_topic)}-{_short_hash(outputs)}"


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def check_group(admin: KafkaAdminClient, settings: Settings) -> None:
    """Raise `SettingsError` if a worker in this group has the same input and other outputs.

    The two would share the partitions, so each set of topics would get only some of the posts.
    Workers may differ in model and policy, as they do during a rolling update.
    """
    try:
        members = admin.describe_groups([settings.group])[settings.group]["members"]
    except KafkaError:
        return  # A new cluster has no coordinator yet, and the embedded broker never answers this.
    own = worker_client_id(settings)
    same_input = own.rpartition("-")[0]
    for member in members:
        if member["client_id"].startswith(same_input) and member["client_id"] != own:
            raise SettingsError(
                f"a worker in group '{settings.group}', at {member['client_host'].lstrip('/')}, "
                "publishes to other topics, and this one would take posts away from it: give a "
                "shadow run its own POSTSIEVE_GROUP, or stop the other workers first"
            )
