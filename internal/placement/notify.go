package placement

import (
	"cmp"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/tools/cache"
)

// updates carries changes to the indexes from other goroutines, in order.
type updates struct {
	mu      sync.Mutex
	pending []func()
}

func (u *updates) add(update func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pending = append(u.pending, update)
}

func (u *updates) take() (taken []func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	taken, u.pending = u.pending, nil
	return taken
}

// CatchUp takes in the changes that [Placer.Notify] has told of, so that they do not pile up.
func (p *Placer) CatchUp() {
	for _, update := range p.updates.take() {
		update()
	}
	p.recountClaimable()
}

// eventSource is an informer, or a cache that is fed by one.
type eventSource interface {
	AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
}

// Notify calls changed, from other goroutines, after each change to the objects
// that plugins read from informers and not from the ledger. It must be called
// once, before the informers start. The plugins are ready when all that it
// returns is done.
func (p *Placer) Notify(changed func(Topics)) ([]cache.DoneChecker, error) {
	core, storage := p.informers.Core().V1(), p.informers.Storage().V1()
	onStorage, onDevices, onSelectors := notifier{&p.updates, Storage, changed}, notifier{&p.updates, Devices, changed}, notifier{&p.updates, Selectors, changed}
	// A device class can stand in for an extended resource that nodes lack.
	p.devices.classes.AddEventHandler(handle(notifier{&p.updates, Devices | Nodes, changed}, func(_, _ *resourcev1.DeviceClass) {
		p.devices.index.touch(eases, nodeLabel{})
	}))
	synced := []cache.DoneChecker{p.devices.claims.AddEventHandler(handle(onDevices, p.devices.index.claimChanged)).HasSyncedChecker()}
	for _, watch := range []struct {
		source  eventSource
		handler cache.ResourceEventHandler
	}{
		{core.PersistentVolumes().Informer(), handle(onStorage, func(before, after *corev1.PersistentVolume) {
			p.volumes.volumeChanged(before, after)
			p.attachments.objectChanged(storageObject{name: cmp.Or(before, after).Name})
		})},
		{core.PersistentVolumeClaims().Informer(), handle(onStorage, func(before, after *corev1.PersistentVolumeClaim) {
			p.volumes.claimChanged(before, after)
			p.attachments.objectChanged(storageObject{cmp.Or(before, after).Namespace, cmp.Or(before, after).Name})
		})},
		{storage.StorageClasses().Informer(), handle(onStorage, func(_, _ *storagev1.StorageClass) { p.touchStorage(nodeLabel{}) })},
		{storage.CSINodes().Informer(), handle(onStorage, func(before, after *storagev1.CSINode) {
			p.attachments.csiNodeChanged(before, after)
			p.touchStorage(nodeLabel{nodeNameKey, cmp.Or(before, after).Name})
		})},
		{storage.CSIDrivers().Informer(), handle[storagev1.CSIDriver](onStorage, nil)},
		{storage.CSIStorageCapacities().Informer(), handle(onStorage, p.volumes.capacityChanged)},
		{storage.VolumeAttachments().Informer(), handle(onStorage, p.attachments.attachmentChanged)},
		{core.Namespaces().Informer(), handle[corev1.Namespace](onSelectors, nil)},
		{core.Services().Informer(), handle[corev1.Service](onSelectors, nil)},
		{p.devices.slices, handle(onDevices, p.devices.index.sliceChanged)},
		{p.informers.Resource().V1().DeviceClasses().Informer(), p.devices.classes},
	} {
		registration, err := watch.source.AddEventHandler(watch.handler)
		if err != nil {
			return nil, err
		}
		synced = append(synced, registration.HasSyncedChecker())
	}
	return synced, nil
}

func (p *Placer) touchStorage(where nodeLabel) {
	p.volumes.touchEveryClass(where)
	p.mirror.mounts.touch(where)
}

type notifier struct {
	updates *updates
	topics  Topics
	changed func(Topics)
}

// handle has index, unless that is nil, called on the placer's goroutine. It gets nil in
// place of an object that did not exist before, or no longer does.
func handle[Object any](n notifier, index func(before, after *Object)) cache.ResourceEventHandler {
	notify := func(before, after any) {
		if tombstone, missed := before.(cache.DeletedFinalStateUnknown); missed {
			before = tombstone.Obj
		}
		was, _ := before.(*Object)
		is, _ := after.(*Object)
		if index != nil && cmp.Or(was, is) != nil {
			n.updates.add(func() { index(was, is) })
		}
		n.changed(n.topics)
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(after any) { notify(nil, after) },
		UpdateFunc: notify,
		DeleteFunc: func(before any) { notify(before, nil) },
	}
}
