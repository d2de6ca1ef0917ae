# What Chrome's sandbox needs of each engine. ENGINE=docker or ENGINE=podman in .env chooses.
# Without it, the Compose files take podman's if DOCKER_HOST is set, as `podman compose` does.
services:
  # Docker's own profile allows no user namespace.
  engine-docker: &docker
    security_opt: ["seccomp=seccomp/pinchgate.json"]
  engine-: *docker
  # podman cannot be given a profile by Compose. Its own allows the sandbox, given SYS_CHROOT.
  engine-podman:
    security_opt: []
