# PinchTab behind the gate. docs/deployment.md explains the parts.
#
#   printf 'PINCHTAB_TOKEN=%s\nAGENT_TOKEN=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) > .env
#   docker compose up --build --detach
name: pinchgate

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gate:
    <<: *confined
    build: ..
    ports:
      - "9860:9860"
      - "127.0.0.1:9861:9861"
    environment:
      PINCHTAB_TOKEN: ${PINCHTAB_TOKEN:?put a random token in .env}
      AGENT_TOKEN: ${AGENT_TOKEN:?put another random token in .env}
    volumes:
      # The folder, not the file: an editor's save would not show through a file's mount.
      - ./compose/gate:/etc/pinchgate:ro
      - gate-state:/var/lib/pinchgate
    networks:
      default:
      browser: {ipv4_address: 172.30.98.2}
    # Calls under way get a minute to finish, and PinchTab stops after that.
    stop_grace_period: 65s
    depends_on: [pinchtab]

  pinchtab:
    <<: *confined
    image: pinchtab/pinchtab:0.15.0
    environment:
      PINCHTAB_CONFIG: /etc/pinchtab/config.json
      PINCHTAB_TOKEN: ${PINCHTAB_TOKEN:?put a random token in .env}
    volumes:
      - ./compose/pinchtab.json:/etc/pinchtab/config.json:ro
      - ./compose/chrome-policy.json:/etc/chromium/policies/managed/pinchgate.json:ro
      - pinchtab-data:/data
    tmpfs:
      - /tmp:size=512m,noexec,nosuid,nodev
      - /run:size=64m,noexec,nosuid,nodev
    shm_size: 2gb
    mem_limit: 2g
    networks:
      browser: {ipv4_address: 172.30.98.3}
    dns: [172.30.98.4]
    depends_on: [dns]

  # PinchTab looks up each host before it navigates. This answers it without asking anyone.
  dns:
    <<: *confined
    image: coredns/coredns:1.12.1
    command: [-conf, /etc/coredns/Corefile]
    cap_add: [NET_BIND_SERVICE]
    volumes:
      - ./compose/Corefile:/etc/coredns/Corefile:ro
    networks:
      browser: {ipv4_address: 172.30.98.4}

networks:
  # No route out, and none in from the host. Put agents on the default network, never on this one.
  browser:
    internal: true
    driver_opts:
      com.docker.network.bridge.inhibit_ipv4: "true"
    ipam:
      config:
        - subnet: 172.30.98.0/29

volumes:
  gate-state:
  pinchtab-data:
