# The gate, PinchTab and Chrome in one container. docs/deploy.md explains the parts.
#
#   echo "AGENT_TOKEN=$(openssl rand -hex 24)" >> .env
#   docker compose up --build --detach
name: pinchgate

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gate:
    <<: *confined
    build: {context: .., target: launch}
    # Its own name, so that an image of the gate alone is never taken for it.
    image: pinchgate-launch
    pull_policy: build
    # For Chrome's sandbox.
    extends: {file: seccomp/engines.yaml, service: "engine-${ENGINE:-${DOCKER_HOST:+podman}}"}
    cap_add: [SYS_CHROOT]
    restart: unless-stopped
    ports:
      - "9860:9860"
      - "127.0.0.1:9861:9861"
    environment:
      AGENT_TOKEN: ${AGENT_TOKEN:?put a random token in .env}
      PINCHGATE_UPSTREAM_REQUIRE_SANDBOX: ${REQUIRE_SANDBOX:-true}
      # This wins over the config file, which may name an address on another network.
      PINCHGATE_EGRESS_LISTEN: 127.0.0.1:9862
    volumes:
      # The folder, not the file: an editor's save would not show through a file's mount.
      - ./compose/gate:/etc/pinchgate:ro
      - gate-state:/var/lib/pinchgate
      - pinchtab-data:/data
    tmpfs:
      - /tmp:size=512m,noexec,nosuid,nodev
    mem_limit: 2560m
    # Calls under way get a minute to finish, and the browser a moment to save its cookies.
    stop_grace_period: 75s
    depends_on:
      pinchtab: {condition: service_completed_successfully}

  # Runs once, for an upgrade from separate containers. It replaces the container that
  # holds the profiles, and shares with the gate's group the files that user 65532 wrote.
  pinchtab:
    <<: *confined
    image: pinchtab/pinchtab:0.15.0
    user: "65532:65532"
    command: [sh, -c, "chmod -fR g+rwX /var/lib/pinchgate /var/lib/pinchgate/* || true"]
    healthcheck: {disable: true}
    network_mode: none
    volumes:
      - gate-state:/var/lib/pinchgate

volumes:
  gate-state:
  pinchtab-data:
