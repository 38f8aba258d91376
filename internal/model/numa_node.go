package model

// NodeCPUs is what a node's own labels and annotations say of its CPUs.
type NodeCPUs struct{}

func (n *Node) parseCPUs() {}
