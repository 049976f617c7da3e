# A Neo4j of your own, in place of the managed one:
#   SUBSTRATE_NEO4J_PASSWORD=... docker compose up -d
# and then the same password, with SUBSTRATE_NEO4J_URI=bolt://127.0.0.1:7687, for `substrate up`.
services:
  neo4j:
    image: neo4j:2026.08.1
    restart: unless-stopped
    ports:
      - "127.0.0.1:7474:7474"
      - "127.0.0.1:7687:7687"
    environment:
      NEO4J_AUTH: "neo4j/${SUBSTRATE_NEO4J_PASSWORD:?choose a password of at least 8 characters}"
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
  neo4j-data:
