package placement

import "k8s.io/apimachinery/pkg/util/sets"

// storageObject names a claim, or without a namespace a volume.
type storageObject struct{ namespace, name string }

// storageReaders knows which nodes' counts of volumes have read each claim and volume.
type storageReaders struct {
	byObject map[storageObject]sets.Set[int32]
	bySlot   map[int32]sets.Set[storageObject]
	// stamps has, by slot, the stamp at which those counts were made.
	stamps []uint32
}

func newStorageReaders() storageReaders {
	return storageReaders{byObject: map[storageObject]sets.Set[int32]{}, bySlot: map[int32]sets.Set[storageObject]{}}
}

func (r *storageReaders) add(slot int32, object storageObject) {
	insertAt(r.byObject, object, slot)
	insertAt(r.bySlot, slot, object)
}

// take returns the slots that have read an object, and forgets that they have.
func (r *storageReaders) take(object storageObject) sets.Set[int32] {
	slots := r.byObject[object]
	for slot := range slots {
		deleteAt(r.bySlot, slot, object)
	}
	delete(r.byObject, object)
	return slots
}

// forgetOutdated must come before each count. An object that was already gone when it was
// read has no further event, so nothing else would forget it.
func (r *storageReaders) forgetOutdated(slot int32, stamp uint32) {
	if r.stamps = padded(r.stamps, int(slot)+1); r.stamps[slot] == stamp {
		return
	}
	for object := range r.bySlot[slot] {
		deleteAt(r.byObject, object, slot)
	}
	delete(r.bySlot, slot)
	r.stamps[slot] = stamp
}
