// Command pinchgate is a policy-enforcing reverse proxy between AI agents and PinchTab.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func main() {
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "pinchgate:", err)
		os.Exit(1)
	}
}

// root gets its commands from the init function of each command's file.
var root = &cobra.Command{
	Use:           "pinchgate",
	Short:         "A policy-enforcing reverse proxy between AI agents and PinchTab",
	Version:       buildVersion(),
	SilenceUsage:  true,
	SilenceErrors: true,
}

func init() {
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
}
