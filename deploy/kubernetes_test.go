//go:build linux

package deploy_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/pinchgate/pinchgate/config"
	"github.com/pinchgate/pinchgate/internal/token"
)

// loadInPod loads a config as it lies in a pod, beside the keys of the Secret that its kustomization asks for.
func loadInPod(t *testing.T, folder, text string) *config.Config {
	t.Helper()
	dir := t.TempDir()
	for _, key := range regexp.MustCompile(`\w+\.token`).FindAllString(recipe(t, folder+"/kustomization.yaml"), -1) {
		write(t, dir, key, token.New())
	}
	return loadConfined(t, write(t, dir, "pinchgate.yaml", text))
}

// kustomize returns the objects by kind and name.
func kustomize(t *testing.T, folder string) map[string]gjson.Result {
	t.Helper()
	objects := map[string]gjson.Result{}
	for document := range strings.SplitSeq(run(t, "kubectl", "kustomize", folder), "\n---\n") {
		var value any
		must(t, yaml.Unmarshal([]byte(document), &value))
		text, err := json.Marshal(value)
		must(t, err)
		object := gjson.ParseBytes(text)
		objects[object.Get("kind").Str+"/"+object.Get("metadata.name").Str] = object
	}
	return objects
}

func TestKubernetes_EveryGateConfigLoadsAndFitsPinchTabs(t *testing.T) {
	pinchtab := gjson.Parse(recipe(t, "kubernetes/base/pinchtab.json"))
	files, _ := filepath.Glob("kubernetes/*/pinchgate*.yaml")
	same(t, "configs", len(files), 3)
	for _, file := range files {
		cfg := loadInPod(t, filepath.Dir(file), recipe(t, file))
		same(t, file+" upstream", cfg.Upstream.URL, fmt.Sprintf("http://%s:%s", pinchtab.Get("server.bind"), pinchtab.Get("server.port")))
		same(t, file+" egress", "http://"+cfg.Egress.Listen, pinchtab.Get("browser.proxy.server").Str)
	}
}

// Compose's files are the ones that run against the real PinchTab.
func TestKubernetes_PinchTabsConfigIsComposesOnLoopback(t *testing.T) {
	same(t, "pinchtab.json", recipe(t, "kubernetes/base/pinchtab.json"), recipe(t, "compose/pinchtab.json",
		"0.0.0.0", "127.0.0.1", "172.30.98.2", "127.0.0.1", `    "trustedResolveCIDRs": ["192.0.2.1/32"],`+"\n", ""))
	same(t, "chrome-policy.json", recipe(t, "kubernetes/base/chrome-policy.json"), recipe(t, "compose/chrome-policy.json"))
}

func TestKubernetes_ThePodsMountsAreBacked(t *testing.T) {
	for _, folder := range []string{"kubernetes/base", "kubernetes/pinned"} {
		objects := kustomize(t, folder)
		set := objects["StatefulSet/pinchgate"].Get("spec")
		pod := set.Get("template.spec")
		for _, mount := range pod.Get("[initContainers,containers]|@flatten|#.volumeMounts.#.name|@flatten").Array() {
			if !pod.Get(fmt.Sprintf("volumes.#(name==%s)", mount.Raw)).Exists() && !set.Get(fmt.Sprintf("volumeClaimTemplates.#(metadata.name==%s)", mount.Raw)).Exists() {
				t.Errorf("%s: no volume %s", folder, mount)
			}
		}
		theirs := objects["ConfigMap/"+pod.Get(`volumes.#(name=="pinchtab-config").configMap.name`).Str].Get("data").Map()
		named := path.Base(pod.Get(`initContainers.0.env.#(name=="PINCHTAB_CONFIG").value`).Str)
		same(t, folder+" has PinchTab's config", theirs[named].Exists(), true)
		same(t, folder+" policy's selector", objects["NetworkPolicy/pinchgate"].Get("spec.podSelector.matchLabels").Raw, set.Get("template.metadata.labels").Raw)
	}
}

func TestKubernetes_EachAgentHasOnePodAndAServiceForIt(t *testing.T) {
	objects := kustomize(t, "kubernetes/pinned")
	set, configs := objects["StatefulSet/pinchgate"].Get("spec"), objects["ConfigMap/pinchgate"].Get("data").Map()
	chosen := set.Get(`template.spec.containers.0.env.#(name=="PINCHGATE_CONFIG").value`).Str
	homes := map[string]string{}
	for i := range set.Get("replicas").Int() {
		pod := fmt.Sprint("pinchgate-", i)
		cfg := loadInPod(t, "kubernetes/pinned", configs[path.Base(strings.ReplaceAll(chosen, "$(POD_NAME)", pod))].Str)
		for _, agent := range cfg.AgentNames() {
			same(t, agent+"'s other pod", homes[agent], "")
			homes[agent] = pod
			same(t, agent+"'s Service", objects["Service/pinchgate-"+agent].Get("spec.selector").Raw, `{"statefulset.kubernetes.io/pod-name":"`+pod+`"}`)
		}
	}
	same(t, "agents", fmt.Sprint(slices.Sorted(maps.Keys(homes))), "[research shop]")
}
