package model

// Hint is the nodes that whoever made a pod has picked for it.
type Hint struct {
	// Nodes, unless empty, are the only ones that will do.
	Nodes []string
	// Preferred are tried in order, and the first that will do wins.
	Preferred []string
}
