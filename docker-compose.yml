# docs/deployment.md explains this file.
#
#   docker compose up -d                                      one plant server
#   docker compose --profile cluster up -d --scale worker=3   Kafka, bridges and Faust workers
#   docker compose up demo                                    a simulated plant, with its own records
#
# No password is set here: `init` makes them, and the certificates, in the volume "plant".
name: slabtrace

x-confined: &confined
  user: "1000:1000"
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-slabtrace: &slabtrace
  <<: *confined
  image: slabtrace:0.1.0
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  volumes: ["plant:/plant", "cache:/cache"]
  environment: &environment
    SLABTRACE_PLANT: /plant
    SLABTRACE_METRICS_PORT: "9400"
    # Passed on if they are set, for a file store on S3.
    AWS_ENDPOINT_URL:
    AWS_DEFAULT_REGION:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:

x-check: &check
  interval: 20s
  timeout: 15s
  start_period: 2m

x-server: &server
  <<: *slabtrace
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    init: {condition: service_completed_successfully}

x-job: &job
  <<: *server
  depends_on:
    mosquitto: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck: {<<: *check, test: [CMD, slabtrace, probe]}

x-cluster-job: &cluster-job
  <<: *job
  profiles: [cluster]
  depends_on:
    mosquitto: {condition: service_healthy}
    redis: {condition: service_healthy}
    kafka: {condition: service_healthy}

x-kafka: &kafka
  <<: *confined
  image: apache/kafka:4.1.2
  profiles: [cluster]
  volumes: ["kafka:/kafka"]
  environment:
    LOG_DIR: /tmp/logs

services:
  init:
    <<: *slabtrace
    build: &build
      context: .
      dockerfile: deploy/Dockerfile
    pull_policy: build
    command:
      - init
      - --tls
      - --listen=0.0.0.0
      - --address=${SLABTRACE_ADDRESS:-localhost}
      - --mqtt-port=${SLABTRACE_MQTT_PORT:-8883}
      - --http-port=${SLABTRACE_HTTP_PORT:-8443}
      - --mqtt-host=mosquitto
      - --redis-listen=0.0.0.0
      - --redis-host=redis
      - --redis-port=6379

  mosquitto:
    <<: *server
    command: [serve, mosquitto]
    ports: ["${SLABTRACE_MQTT_PORT:-8883}:${SLABTRACE_MQTT_PORT:-8883}"]
    healthcheck: {<<: *check, test: [CMD, slabtrace, probe, mosquitto]}

  redis:
    <<: *server
    command: [serve, redis]
    healthcheck: {<<: *check, test: [CMD, slabtrace, probe, redis]}

  # The empty profile is active only while no other is, so the cluster replaces these two.
  readings:
    <<: *job
    profiles: ["", demo]
    command: [lane, readings]

  frames:
    <<: *job
    profiles: ["", demo]
    command: [lane, frames]
    cpu_shares: 256

  relay:
    <<: *job
    command: [relay]

  learn:
    <<: *job
    command: [learn]
    cpu_shares: 64

  dashboard:
    <<: *job
    command: [dashboard]
    ports: ["${SLABTRACE_HTTP_PORT:-8443}:${SLABTRACE_HTTP_PORT:-8443}"]

  init-kafka:
    <<: *slabtrace
    profiles: [cluster]
    command: [init-kafka, /kafka, --listen=0.0.0.0, --host=kafka, --port=9093]
    volumes: ["plant:/plant", "kafka:/kafka"]
    depends_on:
      init: {condition: service_completed_successfully}

  format-kafka:
    <<: *kafka
    command:
      - /opt/kafka/bin/kafka-storage.sh
      - format
      - --ignore-formatted
      - --cluster-id=c2xhYnRyYWNlLWthZmthIQ
      - --config=/kafka/server.properties
    depends_on:
      init-kafka: {condition: service_completed_successfully}

  kafka:
    <<: *kafka
    command: [/opt/kafka/bin/kafka-server-start.sh, /kafka/server.properties]
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      format-kafka: {condition: service_completed_successfully}
    healthcheck: {<<: *check, test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9094"]}

  bridge:
    <<: *cluster-job
    command: [bridge]

  worker:
    <<: *cluster-job
    command: [worker, --lane, readings]

  frame-worker:
    <<: *cluster-job
    command: [worker, --lane, frames]
    cpu_shares: 256
    environment:
      <<: *environment
      OMP_NUM_THREADS: "1"

  # Simulated stone never enters the real records: this plant lives and ends with its container.
  demo:
    <<: *slabtrace
    image: slabtrace-demo:0.1.0
    build: *build
    pull_policy: build
    profiles: [demo]
    command:
      - demo
      - --listen=0.0.0.0
      - --address=${SLABTRACE_ADDRESS:-localhost}
      - --http-port=${SLABTRACE_DEMO_PORT:-8444}
    volumes: ["cache:/cache"]
    environment: {}
    ports: ["${SLABTRACE_DEMO_PORT:-8444}:${SLABTRACE_DEMO_PORT:-8444}"]
    healthcheck:
      <<: *check
      start_period: 10m
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/${SLABTRACE_DEMO_PORT:-8444}"]

volumes:
  plant:
  cache:
  kafka:
