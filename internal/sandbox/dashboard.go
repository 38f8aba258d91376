package sandbox

import (
	"context"
	"sync"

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
	// The watches begin when a page first asks.
	mirror := sync.OnceValue(func() *snapshot.Mirror { return client.Follow(ctx) })
	board := dashboard.New(ctx, dashboard.Source{
		Freshness: func() snapshot.Freshness { return mirror().Freshness() },
		Read: func(ctx context.Context) (dashboard.Reading, error) {
			copied, freshness, err := mirror().Snapshot(ctx)
			if err != nil {
				return dashboard.Reading{}, err
			}
			return dashboard.Reading{
				NewAdvisor: func(ctx context.Context) (*advice.Advisor, error) { return advice.New(ctx, copied, opts.Config) },
				Freshness:  freshness, Cluster: "sandbox", Configuration: configuration, Warnings: copied.Warnings,
			}, nil
		},
	}, nil, clock.RealClock{})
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
