//go:build linux

package deploy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	composeGate = "compose/gate/pinchgate.yaml"
	agentToken  = "a-token-of-the-agents-own"
)

func composeProject(t *testing.T) gjson.Result {
	t.Helper()
	t.Setenv("AGENT_TOKEN", agentToken)
	return gjson.Parse(run(t, "docker-compose", "config", "--format", "json"))
}

// composeContainer is the gate's service, over the image that it builds.
func composeContainer(t *testing.T) container {
	t.Helper()
	services := composeProject(t).Get("services")
	c := imageContainer(t, services.Get("gate.build.target").Str)
	for name, value := range services.Get("gate.environment").Map() {
		c.env = append(c.env, name+"="+value.Str)
	}
	for _, target := range services.Get("gate.volumes.#.target").Array() {
		c.mounts = append(c.mounts, target.Str)
	}
	same(t, "what the gate waits for", services.Get("gate.depends_on.pinchtab.condition").Str, "service_completed_successfully")
	c.upgrade = &container{user: services.Get("pinchtab.user").Str, command: texts(services.Get("pinchtab.command"))}
	c.files = map[string]string{"pinchgate.yaml": recipe(t, composeGate)}
	return c
}

func TestCompose_PublishesOnlyTheGateAndKeepsItsVolumes(t *testing.T) {
	project := composeProject(t)
	gate := project.Get("services.gate")
	same(t, "the gate's ports", gate.Get("ports.#.[host_ip,published]").Raw, `[["9860"],["127.0.0.1","9861"]]`)
	same(t, "the other service's network", project.Get("services.pinchtab.network_mode").Str, "none")
	for target, volume := range map[string]string{"/var/lib/pinchgate": "pinchgate_gate-state", "/data": "pinchgate_pinchtab-data"} {
		source := gate.Get(`volumes.#(target=="` + target + `").source`).Str
		same(t, "the volume at "+target, project.Get("volumes."+source+".name").Str, volume)
	}
	for _, source := range gate.Get(`volumes.#(type=="bind")#.source`).Array() {
		_, err := os.Stat(source.Str) // Docker would mount an empty folder in its place
		must(t, err)
	}
	same(t, "the sandbox is required", gate.Get("environment.PINCHGATE_UPSTREAM_REQUIRE_SANDBOX").Bool(), true)
	same(t, "/tmp can be written", strings.HasPrefix(gate.Get("tmpfs.0").Str, "/tmp:"), true)
	loadGuarded(t, composeGate, "AGENT_TOKEN="+agentToken)
}

func TestCompose_AllowsChromesSandboxOnEachEngine(t *testing.T) {
	const docker, podman = `[["no-new-privileges:true","seccomp=seccomp/pinchgate.json"],["SYS_CHROOT"]]`, `[["no-new-privileges:true"],["SYS_CHROOT"]]`
	t.Setenv("AGENT_TOKEN", agentToken)
	t.Setenv("PINCHTAB_TOKEN", agentToken)
	socket := "unix://" + t.TempDir() + "/unused.sock"
	for _, c := range []struct{ host, engine, want string }{{"", "", docker}, {socket, "", podman}, {socket, "docker", docker}, {"", "podman", podman}} {
		t.Setenv("DOCKER_HOST", c.host)
		t.Setenv("ENGINE", c.engine)
		for file, name := range map[string]string{"compose.yaml": "gate", "separate.yaml": "pinchtab"} {
			service := gjson.Get(run(t, "docker-compose", "--file", file, "config", "--format", "json"), "services."+name)
			got := [][]string{slices.Sorted(slices.Values(texts(service.Get("security_opt"))))}
			if added := texts(service.Get("cap_add")); added != nil {
				got = append(got, added)
			}
			text, err := json.Marshal(got)
			must(t, err)
			same(t, fmt.Sprint(file, c), string(text), c.want)
		}
	}
}

func TestCompose_LeavesNoSecretForGitToPickUp(t *testing.T) {
	checkout := t.TempDir()
	must(t, os.Mkdir(checkout+"/deploy", 0o755))
	write(t, checkout, ".gitignore", recipe(t, "../.gitignore"))
	write(t, checkout, "deploy/.gitignore", recipe(t, ".gitignore"))
	run(t, "git", "init", "--quiet", checkout)
	secrets := []string{"deploy/.env", "deploy/admin.token", "deploy/compose/gate/tls.key", "deploy/separate/gate/key.pem"}
	ignored := run(t, "git", append([]string{"-C", checkout, "check-ignore"}, secrets...)...)
	same(t, "what git ignores", strings.TrimSpace(ignored), strings.Join(secrets, "\n"))
}
