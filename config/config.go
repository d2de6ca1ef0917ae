// Package config loads and validates the gate's settings. docs/reference/configuration.md
// describes each key.
package config

import (
	"crypto/tls"
	"crypto/x509"
	"net/netip"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/pinchgate/pinchgate/policy"
)

const formatVersion = 1

// DefaultAgent is the one agent that exists when the config names none.
const DefaultAgent = "default"

// Config is a validated configuration. It must not be changed. Each token has
// been read from its file, if it has one.
type Config struct {
	Schema             string             `koanf:"$schema"`
	Version            int                `koanf:"version"`
	Listen             string             `koanf:"listen"`
	TLS                TLS                `koanf:"tls"`
	TrustedProxies     []netip.Prefix     `koanf:"trustedProxies"`
	StateDir           string             `koanf:"stateDir" config:"path"`
	UploadDir          string             `koanf:"uploadDir" config:"path"`
	Admin              Admin              `koanf:"admin"`
	Upstream           Upstream           `koanf:"upstream"`
	Audit              Audit              `koanf:"audit"`
	Egress             Egress             `koanf:"egress"`
	Approvals          Approvals          `koanf:"approvals"`
	PersistSessionTabs bool               `koanf:"persistSessionTabs"`
	Defaults           Defaults           `koanf:"defaults"`
	Translations       map[string]bool    `koanf:"translations"`
	Profiles           map[string]Profile `koanf:"profiles"`
	DefaultProfile     string             `koanf:"defaultProfile"`
	Policy             Policy             `koanf:"policy"`
	Agents             map[string]Agent   `koanf:"agents"`
	Secrets            map[string]Secret  `koanf:"secrets"`

	source   Source
	file     string
	blank    bool
	inputs   []input
	policies map[string]*policy.Policy
	warnings []string
	origins  map[string]string
}

// TLS makes the agents' and the admin listener serve HTTPS.
type TLS struct {
	CertFile string `koanf:"certFile" config:"path"`
	KeyFile  string `koanf:"keyFile" config:"path"`

	certificate *tls.Certificate
}

// Certificate returns the loaded key pair, or nil if TLS is off.
func (t TLS) Certificate() *tls.Certificate { return t.certificate }

// Admin is the operator's listener.
type Admin struct {
	Listen    string `koanf:"listen"`
	Token     string `koanf:"token"`
	TokenFile string `koanf:"tokenFile" config:"path"`
	// Hosts are the names, besides localhost and IP addresses, under which the operator's page is served.
	Hosts []string `koanf:"hosts"`
	// URL is the address at which people open the page, for the links to cards.
	URL string `koanf:"url"`
}

// Upstream is the PinchTab behind the gate.
type Upstream struct {
	URL       string        `koanf:"url"`
	Token     string        `koanf:"token"`
	TokenFile string        `koanf:"tokenFile" config:"path"`
	CAFile    string        `koanf:"caFile" config:"path"`
	BootWait  time.Duration `koanf:"bootWait"`
	Timeout   time.Duration `koanf:"timeout"`
	// ReservedPorts are those of PinchTab's instances and of Chrome's debugging.
	ReservedPorts []PortRange `koanf:"reservedPorts"`
	// MaxCalls (in ten seconds) and MaxTabs (in one browser) are PinchTab's own
	// limits, which the gate shares out among agents. Zero turns that off.
	MaxCalls int `koanf:"maxCalls"`
	MaxTabs  int `koanf:"maxTabs"`
	// DataDir is where a launched PinchTab keeps its profiles and saved files. If it is empty, they go under StateDir.
	DataDir string `koanf:"dataDir" config:"path"`
	// RequireSandbox keeps a launched PinchTab from starting where Chrome would have no sandbox.
	RequireSandbox bool `koanf:"requireSandbox"`

	tls *tls.Config
}

// TLSConfig returns the settings that trust CAFile, or nil for the system's roots.
func (u Upstream) TLSConfig() *tls.Config { return u.tls }

// PortRange includes both ends.
type PortRange struct{ First, Last int }

// Audit is where the log goes and how much of it is kept.
type Audit struct {
	Path      string `koanf:"path" config:"path"`
	MaxSizeMB int    `koanf:"maxSizeMB"`
	// Keep is the number of rotated files. Zero keeps all.
	Keep int `koanf:"keep"`
}

// Egress is the forward proxy for Chrome. It is off while Listen is empty.
type Egress struct {
	Listen        string         `koanf:"listen"`
	AllowNetworks []netip.Prefix `koanf:"allowNetworks"`
	AllowClients  []netip.Prefix `koanf:"allowClients"`
	// Proxy is a parent proxy, or "off". It and NoProxy default to the usual variables.
	Proxy   string   `koanf:"proxy"`
	NoProxy []string `koanf:"noProxy"`
	// CAFile holds CAs that a launched browser and downloads trust besides the usual ones.
	CAFile string `koanf:"caFile" config:"path"`

	proxies     httpproxy.Config
	authorities []*x509.Certificate
}

// Approvals says how calls wait for a person.
type Approvals struct {
	Wait    time.Duration `koanf:"wait"`
	TTL     time.Duration `koanf:"ttl"`
	Webhook string        `koanf:"webhook"`
	// WebhookFormat is guessed from the address if it is empty.
	WebhookFormat string `koanf:"webhookFormat"`
}

// Defaults fill in what a caller leaves out. Zero values fill in nothing.
type Defaults struct {
	SnapshotFormat    string `koanf:"snapshotFormat"`
	SnapshotFilter    string `koanf:"snapshotFilter"`
	ScreenshotFormat  string `koanf:"screenshotFormat"`
	ScreenshotQuality int    `koanf:"screenshotQuality"`
}

// Profile is a browser, by its name in PinchTab or by its instance's id.
type Profile struct {
	Name       string `koanf:"name"`
	InstanceID string `koanf:"instanceId"`
}

// Policy is a policy as written. In an agent's, nil keeps the top-level value.
type Policy struct {
	Mode            string   `koanf:"mode"`
	AllowedDomains  []string `koanf:"allowedDomains"`
	BlockedDomains  []string `koanf:"blockedDomains"`
	ResourceDomains []string `koanf:"resourceDomains"`
	PassFields      []string `koanf:"passFields"`
	Rules           []Rule   `koanf:"rules"`

	Writes   string        `koanf:"writes"`
	Requests []RequestRule `koanf:"requests"`
	Private  []string      `koanf:"private"`

	AllowEvaluate         *bool `koanf:"allowEvaluate"`
	AllowDownloads        *bool `koanf:"allowDownloads"`
	AllowUploads          *bool `koanf:"allowUploads"`
	AllowCookies          *bool `koanf:"allowCookies"`
	AllowStorage          *bool `koanf:"allowStorage"`
	AllowClipboard        *bool `koanf:"allowClipboard"`
	AllowNetworkIntercept *bool `koanf:"allowNetworkIntercept"`
	AllowNetworkSecrets   *bool `koanf:"allowNetworkSecrets"`
	AllowSolve            *bool `koanf:"allowSolve"`
	AllowScreencast       *bool `koanf:"allowScreencast"`
	AllowCrawl            *bool `koanf:"allowCrawl"`
	AllowFileWrites       *bool `koanf:"allowFileWrites"`
	AllowManage           *bool `koanf:"allowManage"`
	AllowAdmin            *bool `koanf:"allowAdmin"`
	AllowResume           *bool `koanf:"allowResume"`
}

// Rule is a rule as written.
type Rule struct {
	Name    string   `koanf:"name"`
	Agents  []string `koanf:"agents"`
	Domains []string `koanf:"domains"`
	Paths   []string `koanf:"paths"`
	Actions []string `koanf:"actions"`
	Roles   []string `koanf:"roles"`
	Element string   `koanf:"element"`
	Effect  string   `koanf:"effect"`
}

// Agent is one caller. Its token may be a hash: "sha256:" and 64 hex digits.
type Agent struct {
	Token       string     `koanf:"token"`
	TokenFile   string     `koanf:"tokenFile" config:"path"`
	OldTokens   []OldToken `koanf:"oldTokens"`
	Profile     string     `koanf:"profile"`
	RateLimit   RateLimit  `koanf:"rateLimit"`
	MaxInFlight int        `koanf:"maxInFlight"`
	MaxTabs     int        `koanf:"maxTabs"`
	Policy      Policy     `koanf:"policy"`
}

// OldToken is still accepted, until a time if one is given.
type OldToken struct {
	Token     string    `koanf:"token"`
	TokenFile string    `koanf:"tokenFile" config:"path"`
	Until     time.Time `koanf:"until"`
}

// RateLimit is a token bucket. A PerMinute of zero sets no limit.
type RateLimit struct {
	PerMinute int `koanf:"perMinute"`
	Burst     int `koanf:"burst"`
}

// Secret is a password, or the seed of one-time codes, that agents use without seeing it.
type Secret struct {
	Value     string   `koanf:"value"`
	ValueFile string   `koanf:"valueFile" config:"path"`
	TOTP      string   `koanf:"totp"`
	Domains   []string `koanf:"domains"`
	Agents    []string `koanf:"agents"`
	AnyField  bool     `koanf:"anyField"`
}

// File is the config file that was read, or "".
func (c *Config) File() string { return c.file }

// Origin tells which line, variable or flag has set a key, or "" if none has.
func (c *Config) Origin(key string) string { return c.origins[key] }

// Warnings describe settings that are valid but probably not meant.
func (c *Config) Warnings() []string { return c.warnings }

// PolicyOf returns an agent's compiled policy, or nil if there is no such
// agent. The name "" gives the top-level policy.
func (c *Config) PolicyOf(agent string) *policy.Policy { return c.policies[agent] }

// AgentNames lists the agents in order.
func (c *Config) AgentNames() []string {
	if len(c.Agents) == 0 {
		return []string{DefaultAgent}
	}
	return sortedKeys(c.Agents)
}
