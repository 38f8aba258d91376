package dashboard

import (
	"context"
	"net/http"
	"time"

	"github.com/berth/berth/internal/advice"
)

const (
	// searchTime bounds the search for one job's remedies.
	searchTime = 10 * time.Second
	// maxExplaining bounds memory, since each explanation has an engine of its own.
	maxExplaining = 3
)

type explanation struct {
	*advice.Explanation
	// Withheld counts the suggestions that the reader may not see.
	Withheld int `json:"withheld,omitempty"`
}

func (d *Dashboard) serveExplanation(v view, req *http.Request) (explanation, error) {
	object := objectIn(req)
	if !v.sees(object) {
		return explanation{}, notShown(object)
	}
	whole, err := d.feed.explain(req.Context(), v.edition, object)
	switch {
	case err == nil && v.everything():
		return explanation{Explanation: whole}, nil
	case err == nil:
		return v.narrowed(whole), nil
	case v.everything() && v.jobOf[object] == nil:
		return explanation{}, refusal{http.StatusNotFound, err}
	case v.everything():
		return explanation{}, err
	}
	// The error may say in which other namespace there is such an object.
	return explanation{}, notShown(object)
}

// explain holds no lock while it works, so that neither readings nor other routes wait for it.
func (f *feed) explain(ctx context.Context, e *edition, object advice.Object) (*advice.Explanation, error) {
	e.mu.Lock()
	known := e.explained[object]
	e.mu.Unlock()
	if known != nil {
		return known, nil
	}
	select {
	case f.explaining <- struct{}{}:
		defer func() { <-f.explaining }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	advisor, err := e.reading.NewAdvisor(ctx)
	if err != nil {
		return nil, err
	}
	found, err := advisor.Explain(ctx, object, searchTime)
	if err == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.explained[object] = found
	}
	return found, err
}
