package placement

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
)

func TestANodeRemembersOnlyWhatItsLatestCountsHaveRead(t *testing.T) {
	readers, shared := newStorageReaders(), storageObject{name: "shared"}
	readers.forgetOutdated(1, 1)
	readers.add(1, shared)
	for stamp := range uint32(100) {
		// One count for each of two drivers.
		for _, object := range []storageObject{shared, {"team", fmt.Sprint("deleted-", stamp)}} {
			readers.forgetOutdated(0, stamp+1)
			readers.add(0, object)
		}
	}
	if len(readers.byObject) != 2 {
		t.Errorf("%d objects are remembered, want 2", len(readers.byObject))
	}
	if got := readers.take(shared); !got.Equal(sets.New[int32](0, 1)) {
		t.Errorf("the slots %v have read the volume, want 0 and 1", sets.List(got))
	}
	if readers.forgetOutdated(0, 101); len(readers.byObject)+len(readers.bySlot) > 0 {
		t.Errorf("%v and %v are left", readers.byObject, readers.bySlot)
	}
}
