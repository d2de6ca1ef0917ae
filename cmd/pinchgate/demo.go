package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pinchgate/pinchgate/config"
	"github.com/pinchgate/pinchgate/internal/demo"
)

func init() {
	var realOne bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted agent go through the gate",
		Long: "Send a short scripted agent through the gate, and show each verdict with its audit line.\n" +
			"It needs nothing installed, and uses none of your state or ports.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			if !realOne {
				if cmd.Flag("upstream").Changed {
					return errors.New("--upstream goes with --real")
				}
				return demo.Run(ctx, cmd.OutOrStdout())
			}
			cfg, err := loadConfig(cmd, config.NoCredentials)
			if err != nil {
				return err
			}
			return demo.RunReal(ctx, cmd.OutOrStdout(), cfg.Upstream)
		},
	}
	cmd.Flags().BoolVar(&realOne, "real", false, "use the real PinchTab, in a tab that is closed afterwards")
	addKeyFlags(cmd, "upstream")
	root.AddCommand(cmd)
}
