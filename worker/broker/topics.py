"""Make the topics that are missing."""

import logging
from collections.abc import Sequence

from kafka import KafkaAdminClient
from kafka.errors import KafkaError, TopicAlreadyExistsError

from worker.broker.connection import connected
from worker.settings import Settings

log = logging.getLogger(__name__)


def ensure_topics(settings: Settings, topics: Sequence[str]) -> None:
    """Raises only if the broker cannot be reached: topics may well be another team's to make."""
    with connected(KafkaAdminClient, settings) as admin:
        existing = admin.list_topics()
        for topic in (topic for topic in dict.fromkeys(topics) if topic not in existing):
            try:
                # With no replication factor, the broker's default applies.
                admin.create_topics(
                    {topic: {"num_partitions": settings.partitions}}, wait_for_metadata=True
                )
            except TopicAlreadyExistsError:
                pass
            except KafkaError as error:
                log.warning("cannot make topic %s (%s); carrying on", topic, type(error).__name__)
            else:
                log.info("made topic %s with %d partitions", topic, settings.partitions)
