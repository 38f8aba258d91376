package placement

import (
	"k8s.io/client-go/tools/cache"
)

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
	// A device class can stand in for an extended resource that nodes lack.
	p.devices.classes.AddEventHandler(raise(Devices|Nodes, changed))
	synced := []cache.DoneChecker{p.devices.claims.AddEventHandler(raise(Devices, changed)).HasSyncedChecker()}

	for _, watch := range []struct {
		source  eventSource
		handler cache.ResourceEventHandler
	}{
		{core.PersistentVolumes().Informer(), raise(Storage, changed)},
		{core.PersistentVolumeClaims().Informer(), raise(Storage, changed)},
		{storage.StorageClasses().Informer(), raise(Storage, changed)},
		{storage.CSINodes().Informer(), raise(Storage, changed)},
		{storage.CSIDrivers().Informer(), raise(Storage, changed)},
		{storage.CSIStorageCapacities().Informer(), raise(Storage, changed)},
		{storage.VolumeAttachments().Informer(), raise(Storage, changed)},
		{core.Namespaces().Informer(), raise(Selectors, changed)},
		{core.Services().Informer(), raise(Selectors, changed)},
		{p.devices.slices, raise(Devices, changed)},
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

func raise(topics Topics, changed func(Topics)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed(topics) },
		UpdateFunc: func(_, _ any) { changed(topics) },
		DeleteFunc: func(any) { changed(topics) },
	}
}
