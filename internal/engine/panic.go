package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/model"
)

var errPanicked = errors.New("the scheduler panicked while deciding this job, which is a bug; its log has the details")

// contain turns a panic during the decision into the failure of this job alone.
// It must be deferred.
func (a *attempt) contain(ctx context.Context, o *outcome) {
	// No undo log covers half a change. Only a restart rebuilds such a ledger.
	if a.tx.Torn() {
		return
	}
	cause := recover()
	if cause == nil {
		return
	}
	klog.FromContext(ctx).Error(fmt.Errorf("panic: %v", cause), "A decision was abandoned, and will be tried again",
		"job", a.job.members[0].pod.Ref, "stack", string(debug.Stack()))
	a.monitor.Panicked()
	a.tx.Rollback(0)
	*o = outcome{}
	for _, m := range a.job.members {
		o.refused = append(o.refused, refused{m, model.Failure{Err: errPanicked}})
	}
}
