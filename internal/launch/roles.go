package launch

import (
	"fmt"
	"os"
)

// These variables give a new copy of this program a job other than its own.
const (
	browserVar = "LAUNCH_BROWSER_FOR_PINCHGATE"
	keeperVar  = "LAUNCH_KEEPER_FOR_PINCHGATE"
)

// The jobs are taken up here, and not in main, so that every program that can
// call Prepare can also do them.
func init() {
	var err error
	if settings := os.Getenv(browserVar); settings != "" {
		err = runBrowser(settings, os.Args[1:])
	} else if run := os.Getenv(keeperVar); run != "" {
		err = runKeeper(runID(run))
	} else {
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "pinchgate:", err)
		os.Exit(1)
	}
	os.Exit(0)
}
