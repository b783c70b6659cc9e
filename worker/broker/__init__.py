"""Everything that talks to Kafka outside the stream, through kafka-python.

`connection` makes clients, and `admin` makes topics and asks the cluster about itself. `sending`,
`reading` and `replay` do the work of the commands `send`, `tail` and `replay`.
"""
