package placement

import (
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"
	"k8s.io/kubernetes/pkg/scheduler/util/assumecache"
)

// handWatch lets a test deliver a watch's events itself.
type handWatch struct{ cache.ResourceEventHandler }

func (w *handWatch) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	w.ResourceEventHandler = handler
	return nil, nil
}

func TestFreedClaimStaysFreeWhenALaterAttemptIsUndone(t *testing.T) {
	watch := &handWatch{}
	claims := assumecache.NewAssumeCache(klog.Logger{}, watch, "ResourceClaim", "", nil)
	manager := dynamicresources.NewDRAManager(t.Context(), claims, nil, informers.NewSharedInformerFactory(fake.NewSimpleClientset(), 0))
	tracker := &reportingTracker{ResourceClaimTracker: manager.ResourceClaims()}

	allocated := &resourcev1.ResourceClaim{Status: resourcev1.ResourceClaimStatus{Allocation: &resourcev1.AllocationResult{}}}
	allocated.Namespace, allocated.Name, allocated.ResourceVersion = "ml", "gpu", "1"
	freed := allocated.DeepCopy()
	freed.ResourceVersion, freed.Status.Allocation = "2", nil

	watch.OnAdd(allocated, false)
	if err := tracker.AssumeClaimAfterAPICall(freed); err != nil {
		t.Fatal(err)
	}
	watch.OnUpdate(allocated, freed)
	tracker.AssumedClaimRestore("ml", "gpu")
	if got, err := tracker.Get("ml", "gpu"); err != nil || got.Status.Allocation != nil {
		t.Errorf("got %+v, %v, want the claim as the server has it", got, err)
	}
}
