# What Chrome's sandbox needs of each engine. ENGINE=docker or ENGINE=podman in .env chooses.
# Without it, the Compose files take podman's if DOCKER_HOST is set, as it always is for podman.
services:
  # Docker's own profile allows no user namespace.
  engine-docker: &docker
    security_opt: ["seccomp=seccomp/pinchgate.json"]
  engine-: *docker
  # podman cannot be given a profile by Compose. Its own allows the sandbox, given this capability.
  engine-podman: &podman
    cap_add: [SYS_CHROOT]
  # It may be a rootless or remote Docker. Then the gate stops, and says which line to add.
  engine-guessed:
    <<: *podman
    environment:
      PINCHGATE_UPSTREAM_REQUIRE_SANDBOX: "true"
