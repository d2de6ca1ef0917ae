package launch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/natefinch/atomic"
)

// config is the part of PinchTab's config file that the gate sets.
type config struct {
	ConfigVersion string `json:"configVersion"`
	Server        struct {
		Bind     string `json:"bind"`
		Port     string `json:"port"`
		Token    string `json:"token"`
		StateDir string `json:"stateDir"`
	} `json:"server"`
	Browser struct {
		Binary         string   `json:"binary"`
		ExtensionPaths []string `json:"extensionPaths"`
		Proxy          struct {
			Server     string   `json:"server"`
			BypassList []string `json:"bypassList"`
		} `json:"proxy"`
	} `json:"browser"`
	InstanceDefaults struct {
		Mode    string `json:"mode"`
		MaxTabs int    `json:"maxTabs,omitempty"`
	} `json:"instanceDefaults"`
	Security security `json:"security"`
	Profiles struct {
		BaseDir        string `json:"baseDir"`
		DefaultProfile string `json:"defaultProfile"`
	} `json:"profiles"`
	MultiInstance struct {
		Strategy          string `json:"strategy"`
		InstancePortStart int    `json:"instancePortStart"`
		InstancePortEnd   int    `json:"instancePortEnd"`
	} `json:"multiInstance"`
}

// security leaves out, and so leaves off, file: addresses and attaching to
// another browser: neither would pass the egress listener.
type security struct {
	AllowEvaluate         bool     `json:"allowEvaluate"`
	AllowMacro            bool     `json:"allowMacro"`
	AllowScreencast       bool     `json:"allowScreencast"`
	AllowDownload         bool     `json:"allowDownload"`
	AllowUpload           bool     `json:"allowUpload"`
	AllowCookies          bool     `json:"allowCookies"`
	AllowClipboard        bool     `json:"allowClipboard"`
	AllowStateExport      bool     `json:"allowStateExport"`
	AllowNetworkIntercept bool     `json:"allowNetworkIntercept"`
	AllowedDomains        []string `json:"allowedDomains"`
	TrustedProxyCIDRs     []string `json:"trustedProxyCIDRs"`
	IDPI                  idpi     `json:"idpi"`
}

// idpi is PinchTab's marking of untrusted content. StrictMode would make it refuse pages instead.
type idpi struct {
	Enabled     bool `json:"enabled"`
	StrictMode  bool `json:"strictMode"`
	ScanContent bool `json:"scanContent"`
	WrapContent bool `json:"wrapContent"`
}

func (p *PinchTab) config() config {
	var c config
	c.ConfigVersion = "0.8.0" // without one, PinchTab runs its first-time set-up
	c.Server.Bind, c.Server.Port, c.Server.Token = "127.0.0.1", strconv.Itoa(p.FirstPort-1), p.Token
	c.Server.StateDir = p.path("state")

	c.Browser.Binary = p.self // see runBrowser
	c.Browser.ExtensionPaths = []string{}
	c.Browser.Proxy.Server = "http://" + p.proxy.String()
	c.Browser.Proxy.BypassList = []string{"<-loopback>"} // Chrome would reach loopback directly

	c.InstanceDefaults.Mode, c.InstanceDefaults.MaxTabs = "headless", p.opts.MaxTabs
	if p.opts.Headed {
		c.InstanceDefaults.Mode = "headed"
	}
	c.Security = security{
		AllowEvaluate: true, AllowMacro: true, AllowScreencast: true, AllowDownload: true, AllowUpload: true,
		AllowCookies: true, AllowClipboard: true, AllowStateExport: true, AllowNetworkIntercept: true,
		AllowedDomains: []string{"*"},
		// PinchTab refuses a page that came from a private address, as every page now seems to.
		TrustedProxyCIDRs: []string{fmt.Sprintf("%s/%d", p.proxy.Addr(), p.proxy.Addr().BitLen())},
		IDPI:              idpi{Enabled: true, ScanContent: true, WrapContent: true},
	}
	c.Profiles.BaseDir, c.Profiles.DefaultProfile = p.path("profiles"), "default"
	c.MultiInstance.Strategy = "always-on"
	c.MultiInstance.InstancePortStart, c.MultiInstance.InstancePortEnd = p.FirstPort, p.LastPort
	return c
}

func (p *PinchTab) writeConfig() error {
	data, err := json.MarshalIndent(p.config(), "", "  ")
	if err == nil {
		err = atomic.WriteFile(p.path("config.json"), bytes.NewReader(data))
	}
	if err != nil {
		return fmt.Errorf("write PinchTab's config: %w", err)
	}
	return nil
}
