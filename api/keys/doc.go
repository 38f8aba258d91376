// Package keys names the labels, annotations and resources that Berth reads and
// writes, and gives Go types to the annotations whose values are JSON.
//
// The keys are Koordinator's, so that manifests written for it run unchanged. A
// key's presence here does not mean that Berth implements the feature behind it.
package keys

const (
	schedulingPrefix = "scheduling.koordinator.sh/"
	nodePrefix       = "node.koordinator.sh/"
	podPrefix        = "pod.koordinator.sh/"
)
