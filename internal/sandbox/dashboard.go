package sandbox

import (
	"context"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/dashboard"
	"github.com/berth/berth/internal/snapshot"
)

// servedPage is the dashboard, served until the context that it was started with ends.
type servedPage struct {
	url string
	// failed has the error if it stops sooner.
	failed chan error
}

func serveDashboard(ctx context.Context, cluster *rest.Config, opts Options) (servedPage, error) {
	client, err := snapshot.NewClient(cluster)
	if err != nil {
		return servedPage{}, err
	}
	configuration := "Berth's default configuration"
	if opts.ConfigFile != "" {
		configuration = "the configuration in " + opts.ConfigFile
	}
	board := dashboard.New(ctx, dashboard.Source{Live: true, Read: func(ctx context.Context) (dashboard.Reading, error) {
		copied, err := client.Fetch(ctx, nil)
		if err != nil {
			return dashboard.Reading{}, err
		}
		advisor, err := advice.New(ctx, copied, opts.Config)
		return dashboard.Reading{Advisor: advisor, Cluster: "sandbox", Configuration: configuration, Warnings: copied.Warnings}, err
	}}, clock.RealClock{})

	listener, url, err := dashboard.Listen(0)
	if err != nil {
		return servedPage{}, err
	}
	page := servedPage{url: url, failed: make(chan error, 1)}
	go func() {
		if err := board.Serve(listener); err != nil {
			page.failed <- err
		}
	}()
	return page, nil
}
