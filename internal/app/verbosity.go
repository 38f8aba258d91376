package app

import (
	"context"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// pluginTraceLevel is the verbosity at which upstream's framework builds a
// logger for every node and plugin. koord-scheduler's Deployment runs at it.
const pluginTraceLevel = 4

// withoutPluginTraces returns a context whose logger needs one level more for that.
func withoutPluginTraces(ctx context.Context) context.Context {
	logger := klog.FromContext(ctx)
	if logger.GetSink() == nil { // It discards everything.
		return ctx
	}
	return klog.NewContext(ctx, logger.WithSink(tracelessSink{logger.GetSink()}))
}

type tracelessSink struct{ logr.LogSink }

func (s tracelessSink) Enabled(level int) bool {
	if level == pluginTraceLevel {
		level++
	}
	return s.LogSink.Enabled(level)
}

func (s tracelessSink) WithName(name string) logr.LogSink {
	return tracelessSink{s.LogSink.WithName(name)}
}

func (s tracelessSink) WithValues(keysAndValues ...any) logr.LogSink {
	return tracelessSink{s.LogSink.WithValues(keysAndValues...)}
}
