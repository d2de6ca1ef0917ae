// Package launch runs a private PinchTab whose browser can reach the network
// only through the gate's egress listener.
//
// The running program is started again as the browser's wrapper and as a
// watchdog, so its file must stay in place while PinchTab runs.
package launch

import (
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"github.com/pinchgate/pinchgate/internal/wire/devtools"
)

// Options say how PinchTab is run.
type Options struct {
	// Binary is PinchTab's program, as from Find.
	Binary string
	// StateDir gets a folder, pinchtab, with the config, profiles and log.
	StateDir string
	// DataDir, if set, gets the profiles and saved files instead, laid out as in ~/.pinchtab.
	DataDir string
	// Secrets are files outside StateDir that PinchTab and the browser should not reach.
	Secrets []string
	// Proxy is the host:port of the egress listener.
	Proxy string
	// Headed shows the browser's window.
	Headed bool
	// RequireSandbox makes it an error that Chrome would run without its sandbox.
	RequireSandbox bool
	// MaxTabs is how many tabs a browser keeps. Zero leaves it to PinchTab.
	MaxTabs int
	// AllowDownloads lets a page or a click save a file.
	AllowDownloads bool
	// Authorities are the CAs that the browser trusts besides its own.
	Authorities []*x509.Certificate
	// Starting is told of each browser before it starts, and returns more flags for it. It may be nil.
	Starting func(devtools.Browser) ([]string, error)
	// Log is told of restarts, clean-ups and missing protection. It may be nil.
	Log func(msg string)
}

// PinchTab is a PinchTab that is ready to be run, once.
type PinchTab struct {
	URL, Token string
	// FirstPort and LastPort bound the ports of instances and of Chrome's
	// debugging. The server's own port is the one before FirstPort.
	FirstPort, LastPort int
	// LogPath is the file that gets PinchTab's output.
	LogPath string
	// FilesDir is where PinchTab saves the files that agents ask it to.
	FilesDir string
	// Downloads is a folder beneath which the browser saves what a page sends it. It is empty if it saves nothing.
	Downloads string

	opts     Options
	dir      string
	self     string
	proxy    netip.AddrPort
	browser  browserSettings
	lock     *flock.Flock
	profiles string
	hidden   []string

	root, inContainer, confined bool

	checkPeriod, trialTimeout time.Duration
}

// Prepare chooses ports and a token and writes PinchTab's config. It takes the
// state folder for this process, until Run returns.
func Prepare(opts Options) (*PinchTab, error) {
	if opts.Log == nil {
		opts.Log = func(string) {}
	}
	p := &PinchTab{opts: opts, Token: rand.Text(), checkPeriod: checkPeriod, trialTimeout: trialTimeout}
	if err := p.locate(); err != nil {
		return nil, err
	}
	if err := p.claimDir(); err != nil {
		return nil, err
	}
	if err := p.configure(); err != nil {
		return nil, errors.Join(err, p.lock.Unlock())
	}
	p.planConfinement()
	if p.root = runtime.GOOS == "linux" && os.Geteuid() == 0; p.root {
		opts.Log(asRoot.String())
	}
	return p, nil
}

// locate makes every path absolute, because PinchTab runs in another folder.
func (p *PinchTab) locate() (err error) {
	if p.opts.StateDir == "" {
		return errors.New("launching PinchTab needs a state folder")
	}
	wd, err := os.Getwd()
	if err != nil {
		return fmt.Errorf("find the state folder: %w", err)
	}
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(wd, path)
	}
	p.dir = filepath.Join(absolute(p.opts.StateDir), "pinchtab")
	if p.opts.AllowDownloads {
		p.Downloads = p.path("home")
	}
	p.LogPath, p.FilesDir, p.profiles = p.path("pinchtab.log"), p.path("state"), p.path("profiles")
	if p.opts.DataDir != "" {
		p.FilesDir = absolute(p.opts.DataDir)
		p.profiles = filepath.Join(p.FilesDir, "profiles")
	}
	for _, path := range slices.Concat([]string{p.opts.StateDir}, p.opts.Secrets, containerSecrets) {
		if path != "" {
			p.hidden = append(p.hidden, absolute(path))
		}
	}
	if p.opts.Binary, err = program(p.opts.Binary); err != nil {
		return fmt.Errorf("find PinchTab: %w", err)
	}
	if p.self, err = os.Executable(); err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	if p.proxy, err = parseProxy(p.opts.Proxy); err != nil {
		return err
	}
	p.browser = browserSettings{Flags: append(confiningFlags(p.proxy), quietFlags...), AllowDownloads: p.opts.AllowDownloads}
	p.browser.Binary, err = findBrowser()
	return err
}

func (p *PinchTab) path(name string) string { return filepath.Join(p.dir, name) }

func (p *PinchTab) claimDir() error {
	// Chmod too, since a folder that was already there may be open to others.
	if err := errors.Join(os.MkdirAll(p.path("home"), 0o700), os.MkdirAll(p.FilesDir, 0o700), os.MkdirAll(p.profiles, 0o700), os.Chmod(p.dir, 0o700)); err != nil {
		return fmt.Errorf("make PinchTab's folder: %w", err)
	}
	// Its cookies are encrypted with a key that everyone knows.
	if err := os.Chmod(p.profiles, 0o700); err != nil {
		p.opts.Log("the browser's logins may be open to other users: " + err.Error())
	}
	p.lock = flock.New(p.path("lock"))
	switch locked, err := p.lock.TryLock(); {
	case err != nil:
		return fmt.Errorf("lock PinchTab's folder: %w", err)
	case !locked:
		return fmt.Errorf("another gate is running PinchTab in %s; stop it, or set another stateDir", p.dir)
	}
	return nil
}

func (p *PinchTab) configure() error {
	port, err := freePorts(1 + instancePorts)
	if err != nil {
		return err
	}
	p.URL, p.FirstPort, p.LastPort = "http://"+loopback(port), port+1, port+instancePorts
	if err := errors.Join(p.linkManagedBinaries(), p.writeAuthorities()); err != nil {
		return err
	}
	return p.writeConfig()
}

// parseProxy turns a listening address into one that the browser can dial.
func parseProxy(address string) (netip.AddrPort, error) {
	if host, port, err := net.SplitHostPort(address); err == nil {
		switch host {
		case "", "localhost", "0.0.0.0", "::":
			address = net.JoinHostPort("127.0.0.1", port)
		}
	}
	proxy, err := netip.ParseAddrPort(address)
	if err != nil || proxy.Port() == 0 {
		return proxy, fmt.Errorf("the egress listener's address %q is not an IP address and a port", address)
	}
	return proxy, nil
}

// Ports come from below the ephemeral range, where no outgoing connection can
// take one before PinchTab binds it. Each instance uses two.
const (
	instancePorts           = 64
	lowestPort, highestPort = 10000, 19999
)

// freePorts returns the first of n free ports in a row.
func freePorts(n int) (int, error) {
	for range 100 {
		first, free := lowestPort+mathrand.IntN(highestPort-lowestPort-n), 0
		for free < n && isFree(first+free) {
			free++
		}
		if free == n {
			return first, nil
		}
	}
	return 0, fmt.Errorf("found no %d free ports in a row between %d and %d", n, lowestPort, highestPort)
}

func isFree(port int) bool {
	listener, err := net.Listen("tcp", loopback(port))
	return err == nil && listener.Close() == nil
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// program returns the absolute path of a runnable file, given its path or its name on PATH.
func program(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
