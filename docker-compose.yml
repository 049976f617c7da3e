# Neo4j and the service, both published on loopback only. Put SUBSTRATE_NEO4J_PASSWORD=... in .env, and then:
#   docker compose up -d --wait
#   docker compose exec substrate substrate token create NAME
# `docker compose up -d neo4j` starts the database alone. See docs/operations.md.
services:
  substrate:
    build: .
    init: true
    restart: unless-stopped
    depends_on:
      neo4j:
        condition: service_healthy
    ports:
      - "127.0.0.1:8765:8765"
    # The port is published on loopback, so what arrives from Docker's network has come through the host's proxy.
    command: [serve, --host, 0.0.0.0, --access-log, "-", --trust-proxy, "${SUBSTRATE_PROXY:-172.16.0.0/12}"]
    environment:
      SUBSTRATE_NEO4J_URI: bolt://neo4j:7687
      SUBSTRATE_NEO4J_PASSWORD: "${SUBSTRATE_NEO4J_PASSWORD:?choose a password of at least 8 characters, with no slash}"
      # Where your TLS proxy answers. OAuth needs it; until it is set, tokens work at http://localhost:8765/mcp.
      SUBSTRATE_PUBLIC_URL: "${SUBSTRATE_PUBLIC_URL:-https://localhost}"
      SUBSTRATE_METRICS_TOKEN: "${SUBSTRATE_METRICS_TOKEN:-}"
    volumes:
      - substrate-home:/data
      - models:/models
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8765/readyz')"]
      interval: 15s
      timeout: 8s
      start_period: 5m

  # Neo4j's image cannot take a password with a slash: it would print it, and restart for ever.
  check-password:
    image: neo4j:2026.08.1
    network_mode: none
    environment:
      PASSWORD: "${SUBSTRATE_NEO4J_PASSWORD:?choose a password of at least 8 characters, with no slash}"
    entrypoint:
      - sh
      - -c
      - |
        case "$$PASSWORD" in */*) ;; ????????*) exit 0 ;; esac
        echo "SUBSTRATE_NEO4J_PASSWORD needs at least 8 characters and no slash; make one with: openssl rand -hex 24" >&2
        exit 1

  neo4j:
    image: neo4j:2026.08.1
    restart: unless-stopped
    depends_on:
      check-password:
        condition: service_completed_successfully
    ports:
      - "127.0.0.1:7474:7474"
      - "127.0.0.1:7687:7687"
    environment:
      NEO4J_AUTH: "neo4j/${SUBSTRATE_NEO4J_PASSWORD:?choose a password of at least 8 characters, with no slash}"
      # Left alone, Neo4j reports its usage and broadcasts on the local network.
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_fleet__manager_enabled: "false"
      NEO4J_server_fleet__discovery_enabled: "false"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_dbms_security_http__static__content__security__policy__header: >-
        default-src 'self' 'unsafe-inline' data: blob:; connect-src 'self' ws://127.0.0.1:7687 ws://localhost:7687;
        frame-ancestors 'none'
    volumes:
      - neo4j-data:/data
    healthcheck:
      test: ["CMD-SHELL", "wget -q --spider http://127.0.0.1:7474"]
      interval: 5s
      retries: 30

volumes:
  substrate-home:
  models:
  neo4j-data:
