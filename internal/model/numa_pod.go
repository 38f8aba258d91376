package model

// PodCPUs is what a pod asks of a node's CPUs and NUMA zones, and has been given.
type PodCPUs struct{}

func (p *Pod) parseCPUs() {}
