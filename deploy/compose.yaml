# Kafka, Redis and a worker on one machine. Every port is published on loopback only.
name: postsieve

services:
  worker:
    image: postsieve
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: cpu
      args:
        EXTRAS: ${EXTRAS:-}
    environment:
      POSTSIEVE_BROKER: kafka:19092
      POSTSIEVE_REDIS_URL: redis://redis:6379
      POSTSIEVE_POLICY: /etc/postsieve/policy.toml
      POSTSIEVE_MODEL: ${POSTSIEVE_MODEL:-}
      POSTSIEVE_TOKEN: ${POSTSIEVE_TOKEN:-}
    ports: ["127.0.0.1:6066:6066"]
    volumes:
      # The folder, since a mounted file stays as it was when an editor replaces it.
      - .:/etc/postsieve:ro
      - scratch:/tmp
    depends_on:
      kafka: { condition: service_healthy }
      redis: { condition: service_started }
    # The worker exits on a failure, with nothing lost: a restart is its recovery.
    restart: unless-stopped
    stop_grace_period: 60s
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_NUM_PARTITIONS: 6
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s
    restart: unless-stopped

  # A cache of sentence vectors, for models that have encoders. It may be lost at any time.
  redis:
    image: redis:8-alpine
    command: [redis-server, --maxmemory, 1gb, --maxmemory-policy, allkeys-lru, --save, ""]
    restart: unless-stopped

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    restart: unless-stopped

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboard.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/dashboard.json:/etc/grafana/dashboard.json:ro
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/datasource.yaml:ro
    restart: unless-stopped

volumes:
  kafka:
  prometheus:
  scratch:
