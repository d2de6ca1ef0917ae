# The gate and PinchTab, each in a container of its own. The request guard needs compose.yaml instead.
#
#   printf 'PINCHTAB_TOKEN=%s\nAGENT_TOKEN=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) >> .env
#   docker compose --file separate.yaml up --build --detach
name: pinchgate-separate

x-confined: &confined
  pull_policy: build
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gate:
    <<: *confined
    build: {context: .., target: gate}
    image: pinchgate
    ports:
      - "9860:9860"
      - "127.0.0.1:9861:9861"
    environment:
      PINCHTAB_TOKEN: ${PINCHTAB_TOKEN:?put a random token in .env}
      AGENT_TOKEN: ${AGENT_TOKEN:?put another random token in .env}
    volumes:
      - ./separate/gate:/etc/pinchgate:ro
      - gate-state:/var/lib/pinchgate
    networks:
      browser: {ipv4_address: 172.30.99.2}
    # Calls under way get a minute to finish, and PinchTab stops after that.
    stop_grace_period: 65s
    depends_on: [pinchtab]

  pinchtab:
    <<: *confined
    build: {context: .., target: browser}
    image: pinchgate-browser
    entrypoint: [dumb-init, --single-child, --, /etc/pinchtab/start]
    # For Chrome's sandbox.
    extends: {file: seccomp/engines.yaml, service: "engine-${ENGINE:-${DOCKER_HOST:+podman}}"}
    cap_add: [SYS_CHROOT]
    environment:
      PINCHTAB_CONFIG: /etc/pinchtab/config.json
      PINCHTAB_TOKEN: ${PINCHTAB_TOKEN:?put a random token in .env}
    volumes:
      - ./separate/pinchtab:/etc/pinchtab:ro
      # No saved files and no look-ups ahead. A company's CA goes here too, in base64, under CACertificates.
      - ./separate/pinchtab/chrome-policy.json:/etc/chromium/policies/managed/pinchgate.json:ro
      - pinchtab-data:/data
    tmpfs:
      - /tmp:size=512m,noexec,nosuid,nodev
    mem_limit: 2g
    # Through Compose, podman would give it no time at all.
    stop_grace_period: 15s
    networks:
      browser: {ipv4_address: 172.30.99.3}

networks:
  # The files in separate/ name these addresses. Put no agent on this network.
  browser:
    ipam:
      config:
        - subnet: 172.30.99.0/29

volumes:
  gate-state:
  pinchtab-data:
