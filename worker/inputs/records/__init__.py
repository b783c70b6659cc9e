"""Read one record of a stream, such as the value of a Kafka message, as a post."""
