# Run ./make-env once, then `docker compose up --detach --wait`. See docs/production.md.
name: tradewind

x-tradewind: &tradewind
  build: ..
  restart: unless-stopped

x-settings: &settings
  TRADEWIND__CORE__EXECUTOR: CeleryExecutor
  TRADEWIND__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?Run ./make-env}@redis:6379/0
  TRADEWIND__LOGGING__JSON_LOGS: "True"

# Workers get none of these.
x-trusted-settings: &trusted-settings
  <<: *settings
  TRADEWIND__DATABASE__URL: postgresql://tradewind:${POSTGRES_PASSWORD:?Run ./make-env}@postgres:5432/tradewind
  TRADEWIND__CORE__FERNET_KEY: ${FERNET_KEY:?Run ./make-env}
  TRADEWIND__LOGGING__REMOTE_BASE_LOG_FOLDER: /var/log/tradewind

x-checks: &checks
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 60s

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: tradewind
      POSTGRES_DB: tradewind
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Run ./make-env}
    volumes:
      - database:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      <<: *checks
      # By TCP, as the server that sets a new database up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, tradewind]

  redis:
    image: redis:7
    restart: unless-stopped
    # It keeps nothing on disk: the scheduler publishes again whatever a restart loses.
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?Run ./make-env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Run ./make-env}
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]

  scheduler:
    <<: *tradewind
    command: [tradewind, scheduler]
    environment: *trusted-settings
    volumes:
      - scheduler:/var/lib/tradewind
      - logs:/var/log/tradewind
      - ./dags:/var/lib/tradewind/dags:ro
      - ./plugins:/var/lib/tradewind/plugins:ro
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    stop_grace_period: 30s
    healthcheck:
      <<: *checks
      test: [CMD, tradewind, jobs, check, --local]

  web:
    <<: *tradewind
    command: [tradewind, webserver, --port, "8080"]
    environment: *trusted-settings
    volumes:
      - web:/var/lib/tradewind
      - logs:/var/log/tradewind
      - ./dags:/var/lib/tradewind/dags:ro
      - ./plugins:/var/lib/tradewind/plugins:ro
    networks: [default, database]
    ports:
      - 127.0.0.1:${WEB_PORT:-8080}:8080
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/health"]

  worker:
    <<: *tradewind
    command: [tradewind, celery, worker]
    environment:
      <<: *settings
      TRADEWIND__CORE__EXECUTION_API_SERVER_URL: http://web:8080/execution/
    volumes:
      # With no name, each of several workers has its own. It holds the results that are not delivered yet.
      - /var/lib/tradewind
      - ./dags:/var/lib/tradewind/dags:ro
      - ./plugins:/var/lib/tradewind/plugins:ro
    depends_on:
      redis: {condition: service_healthy}
      web: {condition: service_healthy}
    # It finishes its tasks first. Those that take longer die with the container, and are retried.
    stop_grace_period: 10m
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, pgrep --pidfile /var/lib/tradewind/worker.pid && curl --fail --silent http://web:8080/health]

networks:
  database:
    internal: true

volumes:
  database:
  logs:
  scheduler:
  web:
