package launch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const userDataFlag = "--user-data-dir="

// browserSettings travel through PinchTab's environment to runBrowser.
type browserSettings struct {
	Binary         string
	Flags          []string
	AllowDownloads bool
}

func (s browserSettings) variable() string {
	data, _ := json.Marshal(s) // strings and a bool
	return browserVar + "=" + string(data)
}

// confiningFlags close the ways out that an HTTP proxy does not carry: UDP, and
// the browser's own look-ups, since a name alone can carry data.
func confiningFlags(proxy netip.Addr) []string {
	return []string{
		"--webrtc-ip-handling-policy=disable_non_proxied_udp",
		"--force-webrtc-ip-handling-policy=disable_non_proxied_udp", // its name in the headless shell
		"--disable-quic",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE " + proxy.String(),
	}
}

// runBrowser is what PinchTab starts in place of the browser. This is the one
// moment at which any profile, even one just made or imported, is known and
// not yet read. If the profile cannot be set up, no browser starts.
func runBrowser(encoded string, args []string) error {
	var s browserSettings
	if err := errors.Join(json.Unmarshal([]byte(encoded), &s), os.Unsetenv(browserVar)); err != nil {
		return fmt.Errorf("read %s: %w", browserVar, err)
	}
	for _, arg := range args {
		if dir, found := strings.CutPrefix(arg, userDataFlag); found {
			if err := restrictDownloads(dir, s.AllowDownloads); err != nil {
				return fmt.Errorf("set up the profile in %s: %w", dir, err)
			}
			// An imported folder may hold several profiles, and would open the last one used.
			args = append(slices.Clip(args), "--profile-directory=Default")
		}
	}
	return become(s.Binary, slices.Concat(args, s.Flags)) // of two like flags, the later wins
}

// restrictDownloads sets the preference behind Chrome's DownloadRestrictions policy.
func restrictDownloads(userDataDir string, allow bool) error {
	const unrestricted, blockAll = 0, 3
	level := blockAll
	if allow {
		level = unrestricted
	}
	path := filepath.Join(userDataDir, "Default", "Preferences")
	prefs, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Chrome would replace a damaged file with its defaults, which allow downloads.
	if !json.Valid(prefs) || !gjson.ParseBytes(prefs).IsObject() {
		prefs = []byte("{}")
	}
	if prefs, err = sjson.SetBytes(prefs, "download_restrictions", level); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(prefs))
}
