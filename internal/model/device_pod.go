package model

// PodDevices is what a pod asks of a node's devices, and has been given.
type PodDevices struct{}

func (p *Pod) parseDevices() {}
