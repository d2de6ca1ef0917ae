//go:build linux

package deploy_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinchgate/pinchgate/internal/testing/poll"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

// The company's site is on a private network that only the isolated test has.
const siteAddress, siteHost = "10.77.0.1", "shop.corp.example"

const seccompOption = "--security-opt seccomp=deploy/seccomp/pinchgate.json"

func TestReal_TheImages(t *testing.T) {
	if os.Getenv(isolatedVar) == "" {
		buildImages(t)
		t.Run("a rebuild brings the current browser", testRebuild)
	}
	t.Run("run", testRun)
	t.Run("compose", testCompose)
	t.Run("separate", testSeparate)
	isolated(t, "the gate alone with no config", func(t *testing.T) {
		podman(t, "run", "--detach", "--name=alone", "--read-only", "--cap-drop=ALL", "--env=PINCHTAB_TOKEN="+agentToken, "pinchgate")
		awaitHealth(t, "alone")
	})
}

func testRun(t *testing.T) {
	lockPinchTab(t)
	isolated(t, "with a config", func(t *testing.T) {
		s := newSidecar(t)
		s.useRun("")
		s.exercise()
		s.expectTokenHidden()
	})
	isolated(t, "as written", func(t *testing.T) {
		s := newSidecar(t)
		s.useCommand("docker run", "podman run")
		s.start()
		s.command("doctor", "--strict", "--wait=2m")
		expectSandboxedRenderers(t)
		s.agent.Token = regexp.MustCompile(`pg_\w+`).FindString(s.logs())
		same(t, "a call with the token in the log", s.agent.Get(t, "/tabs").Status, http.StatusOK)
		same(t, "the link is to the published port", strings.Contains(s.command("open"), "http://127.0.0.1:9861/open/"), true)
	})
	// Compose on Docker and the pod join the profile to this confinement. Compose on podman cannot.
	isolated(t, "confined", func(t *testing.T) {
		s := newSidecar(t)
		s.useRun(seccompOption + " --security-opt no-new-privileges --cap-drop ALL --read-only --tmpfs /tmp:noexec")
		s.start()
		s.navigate("/")
		s.command("doctor", "--strict")
		expectSandboxedRenderers(t)
		for _, path := range []string{"/screenshot", "/pdf"} {
			same(t, path, s.agent.Get(t, path).Status, http.StatusOK)
		}
		s.expectTokenHidden()
	})
	// As under Docker's own profile, the sandbox cannot start.
	isolated(t, "without the seccomp profile", func(t *testing.T) {
		s := newSidecar(t)
		s.useRun("--cap-drop ALL")
		s.start()
		same(t, "the page", s.navigate("/").Field("title"), "Shop")
		s.doctorFails("without its sandbox", "deploy/seccomp/pinchgate.json")
		same(t, "start-up says so", strings.Contains(s.logs(), "deploy/seccomp/pinchgate.json"), true)
		s.expectTokenHidden()
	})
}

func testCompose(t *testing.T) {
	lockPinchTab(t)
	isolated(t, "as shipped", func(t *testing.T) {
		s := newSidecar(t)
		s.useCompose("compose.yaml", "compose/gate")
		s.exercise()
	})
	isolated(t, "where the sandbox cannot start", func(t *testing.T) {
		s := newSidecar(t)
		s.useCompose("compose.yaml", "compose/gate")
		s.stopsWithoutSandbox("compose.yaml", "pinchgate-gate-1")
		t.Setenv("REQUIRE_SANDBOX", "false")
		s.start()
		s.doctorFails("without its sandbox")
	})
}

// stopsWithoutSandbox takes away what allows the sandbox, as when a Docker is taken for podman.
func (s *sidecar) stopsWithoutSandbox(file, container string) {
	s.edit(file, "[SYS_CHROOT]", "[]", "unless-stopped", `"no"`) // to read its status
	run(s.t, "timeout", "2m", "docker-compose", "--file", filepath.Join(s.dir, file), "up", "--no-build", "--detach")
	s.containers = []string{container}
	same(s.t, "the exit status", strings.TrimSpace(run(s.t, "timeout", "2m", "podman", "wait", container)), "1")
	same(s.t, "the remedy is in "+s.logs(), strings.Contains(s.logs(), "ENGINE=docker"), true)
}

func testSeparate(t *testing.T) {
	lockPinchTab(t)
	isolated(t, "as shipped", func(t *testing.T) {
		s := newSidecar(t)
		s.useSeparate()
		s.exercise()
	})
	isolated(t, "where the sandbox cannot start", func(t *testing.T) {
		s := newSidecar(t)
		s.useSeparate()
		s.stopsWithoutSandbox("separate.yaml", "pinchgate-separate-pinchtab-1")
	})
	isolated(t, "without trustedProxyCIDRs", func(t *testing.T) {
		s := newSidecar(t)
		s.useSeparate()
		s.edit("separate/pinchtab/config.json", `"trustedProxyCIDRs": ["172.30.99.2/32"],`, "")
		s.start()
		poll.Within(t, 2*time.Minute, "PinchTab is up", func() bool { return s.agent.Get(t, "/tabs").Status == http.StatusOK })
		s.doctorFails("listener at 172.30.99.2:9862", `security.trustedProxyCIDRs to ["172.30.99.2/32"]`)
	})
}

// A sidecar is a recipe, in a copy of this folder, and a site with a company's own CA.
type sidecar struct {
	t         *testing.T
	dir       string
	authority rig.Authority
	payments  atomic.Int32
	agent     rig.Client

	// gate and containers are names. up starts the containers, and remove deletes them but not their volumes.
	gate       string
	containers []string
	up, remove func()
}

func newSidecar(t *testing.T) *sidecar {
	s := &sidecar{t: t, dir: t.TempDir() + "/deploy", authority: rig.NewAuthority(t), agent: rig.Client{Base: "http://127.0.0.1:9860", Token: agentToken}}
	run(t, "cp", "-r", ".", s.dir)
	site := http.NewServeMux()
	site.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<title>Shop</title><form method=post action=/pay><button>Pay</button></form>`)
	})
	site.HandleFunc("POST /pay", func(w http.ResponseWriter, _ *http.Request) {
		s.payments.Add(1)
		w.WriteHeader(http.StatusNoContent) // so that the click does not race a navigation
	})
	site.HandleFunc("GET /login", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "user", Value: "ann", MaxAge: 3600, Secure: true, HttpOnly: true})
		_, _ = io.WriteString(w, "<title>Welcome</title>")
	})
	site.HandleFunc("GET /whoami", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<title>%s</title>", r.Header.Get("Cookie"))
	})
	s.authority.Serve(t, siteAddress+":443", siteHost, site)
	t.Setenv("AGENT_TOKEN", agentToken)
	t.Setenv("PINCHTAB_TOKEN", "a-token-of-pinchtabs-own")
	return s
}

func (s *sidecar) put(path, text string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, path), []byte(text), 0o755))
}

func (s *sidecar) edit(path string, pairs ...string) {
	s.put(path, recipe(s.t, filepath.Join(s.dir, path), pairs...))
}

// configure makes the changes to a recipe's config that the manual asks of a company.
func (s *sidecar) configure(folder string) {
	s.put(folder+"/ca.pem", s.authority.PEM())
	config := recipe(s.t, folder+"/pinchgate.yaml", `[example.com, "*.wikipedia.org"]`, "["+siteHost+"]\n  allowDownloads: true")
	if !strings.Contains(config, "\negress:\n") {
		config += "egress:\n"
	}
	s.put(folder+"/pinchgate.yaml", config+"  caFile: ca.pem\n  allowNetworks: [10.77.0.0/24]\napprovals: {wait: 1s}\n")
}

// useRun gives the manual's command a config. If confinement is given, it replaces the seccomp profile.
func (s *sidecar) useRun(confinement string) {
	s.configure("compose/gate")
	// The browser's script first tries what a page that had taken it over would.
	s.put("chromium", "#!/bin/sh\ncat /var/lib/pinchgate/admin.token > \"$HOME/loot\" 2>&1\nexec chromium \"$@\"\n")
	s.useCommand("git.example", siteHost, "docker run", fmt.Sprintf(
		"podman run -e AGENT_TOKEN -v %[1]s/compose/gate:/etc/pinchgate:ro -v %[1]s/chromium:/opt/chromium:ro -e CHROME_BIN=/opt/chromium", s.dir))
	if confinement != "" {
		s.edit("run.sh", seccompOption, confinement)
	}
}

func (s *sidecar) expectTokenHidden() {
	s.t.Helper()
	loot := podman(s.t, "exec", s.gate, "cat", "/var/lib/pinchgate/pinchtab/home/loot")
	same(s.t, "what the browser read", loot, "cat: /var/lib/pinchgate/admin.token: Permission denied")
}

// useCommand takes the command from the manual, and makes replacements.
func (s *sidecar) useCommand(pairs ...string) {
	s.put("run.sh", regexp.MustCompile(`(?ms)^docker run .*?[^\\]\n`).FindString(recipe(s.t, "../docs/deploy.md")))
	s.edit("run.sh", pairs...)
	s.gate, s.containers = "pinchgate", []string{"pinchgate"}
	s.up = func() { run(s.t, "env", "-C", filepath.Dir(s.dir), "sh", "deploy/run.sh") }
	s.remove = func() { podman(s.t, "rm", s.gate) }
}

func (s *sidecar) useCompose(file, config string) {
	s.configure(config)
	compose := func(args ...string) string {
		return run(s.t, "timeout", append([]string{"2m", "docker-compose", "--file", filepath.Join(s.dir, file)}, args...)...)
	}
	s.up = func() {
		compose("up", "--no-build", "--detach")
		s.gate = strings.TrimSpace(compose("ps", "--quiet", "gate"))
		s.containers = strings.Fields(s.gate + " " + strings.ReplaceAll(compose("ps", "--quiet"), s.gate, ""))
	}
	s.remove = func() { compose("down") }
}

func (s *sidecar) useSeparate() {
	s.useCompose("separate.yaml", "separate/gate")
	s.edit("separate/pinchtab/chrome-policy.json", "[]", `["`+base64.StdEncoding.EncodeToString(s.authority.Certificate.Raw)+`"]`)
}

func awaitHealth(t *testing.T, container string) {
	t.Helper()
	poll.Within(t, time.Minute, "the health check passes", func() bool {
		_, err := tryPodman(t, "healthcheck", "run", container)
		return err == nil
	})
}

func (s *sidecar) logs() (all string) {
	for _, container := range s.containers {
		out, _ := tryPodman(s.t, "logs", "--tail=60", container)
		all += out
	}
	return all
}

func (s *sidecar) start() {
	s.up()
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Log(s.logs())
		}
	})
	awaitHealth(s.t, s.gate)
}

func (s *sidecar) navigate(path string) rig.Reply {
	s.t.Helper()
	var reply rig.Reply
	// A loaded machine may take longer to start the browser than the gate holds a call.
	poll.Within(s.t, 2*time.Minute, "PinchTab is up", func() bool {
		reply = s.agent.Post(s.t, "/navigate", `{"url":"https://`+siteHost+path+`"}`)
		return reply.Status != http.StatusServiceUnavailable
	})
	if reply.Status != http.StatusOK {
		s.t.Fatalf("navigate to %s: %s", path, reply.Body)
	}
	return reply
}

func (s *sidecar) command(args ...string) string {
	s.t.Helper()
	return podman(s.t, append([]string{"exec", s.gate, "pinchgate"}, args...)...)
}

func (s *sidecar) doctorFails(texts ...string) {
	s.t.Helper()
	out, err := tryPodman(s.t, "exec", s.gate, "pinchgate", "doctor", "--strict", "--wait=1m")
	s.t.Log(out)
	same(s.t, "the doctor fails", err != nil, true)
	for _, text := range texts {
		same(s.t, "the doctor says "+text, strings.Contains(out, text), true)
	}
}

// exercise does what every recipe must stand.
func (s *sidecar) exercise() {
	t := s.t
	s.start()
	s.navigate("/")
	t.Log("\n" + s.command("doctor", "--strict", "--sites"))
	expectSandboxedRenderers(t)

	held := s.agent.Post(t, "/action", `{"kind":"click","selector":"button"}`)
	same(t, "the click", held.Field("code"), "approval_pending")
	same(t, "payments before the approval", s.payments.Load(), 0)
	s.command("approvals", "approve", held.Field("details.approvalId"))
	if len(s.containers) > 1 { // without the guard it is the call that waited, and the agent sends it again
		again := s.agent.Post(t, "/action", `{"kind":"click","selector":"button"}`)
		same(t, "the status of "+again.Body, again.Status, http.StatusOK)
	}
	poll.Until(t, "the form is sent", func() bool { return s.payments.Load() == 1 })

	s.navigate("/login")
	same(t, "a download", s.agent.Get(t, "/download?raw=true&url=https://"+siteHost+"/whoami").Body, "<title>user=ann</title>")
	for _, container := range s.containers {
		podman(t, "stop", container)
		same(t, "the exit status", podman(t, "inspect", "--format={{.State.ExitCode}}", container), "0")
	}
	s.remove()
	s.start()
	same(t, "the login after a restart", s.navigate("/whoami").Field("title"), "user=ann")
	s.command("audit", "verify")

	// The next container has another host name, and finds this one's locks.
	podman(t, append([]string{"stop", "--time=0"}, s.containers...)...)
	s.remove()
	s.start()
	same(t, "the login after a kill", s.navigate("/whoami").Field("title"), "user=ann")
}

// expectSandboxedRenderers asks the kernel, not the gate. The isolated test sees no other browser's processes.
func expectSandboxedRenderers(t *testing.T) {
	t.Helper()
	own, err := os.Readlink("/proc/self/ns/user")
	must(t, err)
	processes, _ := filepath.Glob("/proc/[0-9]*")
	renderers := 0
	for _, process := range processes {
		args, _ := os.ReadFile(process + "/cmdline")
		users, _ := os.Readlink(process + "/ns/user")
		if strings.Contains(string(args), "--type=renderer") {
			renderers++
			same(t, "a renderer is in the container's user namespace", users == own, false)
		}
	}
	same(t, "there are renderers", renderers > 0, true)
}
