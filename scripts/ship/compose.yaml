# docker compose -f scripts/ship/compose.yaml up --wait
name: tpoold
services:
  tpoold:
    image: tpoold:0.3.0
    build:
      context: ../..
      dockerfile: scripts/ship/Containerfile
    command: [--threads, "8", --queue, "16", --access-log, "-"]
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:7007:7007
    read_only: true
    cap_drop: [ALL]
    # Above --drain-timeout, which is 30s.
    stop_grace_period: 40s
