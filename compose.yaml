# See docs/operating.md. The values come from a .env file beside this one.
x-index: &index
  # With no image name, each service gets one of its own. They share their layers.
  build: .
  restart: unless-stopped
  stop_grace_period: 40s
  env_file: .env
  environment:
    DATABASE_URL: postgres://kernelindex:${POSTGRES_PASSWORD:?}@postgres/kernelindex
    REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis/0
  depends_on:
    prepare: { condition: service_completed_successfully }
    redis: { condition: service_started }

services:
  prepare:
    <<: *index
    command: [prepare]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  # Only on demand, and never after `prepare`, which would fill the database that it needs empty.
  restore:
    <<: *index
    profiles: [restore]
    command: [restore, "-"]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *index
    command: [serve, --only, web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *index
    command: [serve, --only, worker]

  scheduler:
    <<: *index
    command: [serve, --only, scheduler]

  postgres:
    # Another major version could not read the files that this volume already holds.
    image: postgres:15
    restart: unless-stopped
    command: [postgres, -c, shared_buffers=1GB, -c, max_wal_size=8GB]
    shm_size: 1gb
    environment:
      POSTGRES_USER: kernelindex
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, kernelindex]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    restart: unless-stopped
    # It holds only wake-up calls, which the sweeps repeat, so nothing is saved.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]

volumes:
  postgres:
