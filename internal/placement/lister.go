package placement

import (
	"fmt"

	fwk "k8s.io/kube-scheduler/framework"
)

// lister is the snapshot that upstream's plugins read. They call it from many
// goroutines, so it writes nothing: the query has called inOrder before.
type lister struct {
	// SharedLister is nil. It stands for the listers of upstream's own pod
	// groups, whose plugins are never loaded.
	fwk.SharedLister
	mirror *mirror
}

func (l lister) NodeInfos() fwk.NodeInfoLister { return l }

func (l lister) StorageInfos() fwk.StorageInfoLister { return l }

func (l lister) IsPVCUsedByPods(key string) bool { return l.mirror.claimUsers[key] > 0 }

func (l lister) List() ([]fwk.NodeInfo, error) { return l.mirror.infos, nil }

func (l lister) Get(name string) (fwk.NodeInfo, error) {
	node := l.mirror.ledger.Node(name)
	if node == nil {
		return nil, fmt.Errorf("node %q not found", name)
	}
	return l.mirror.nodes[node.Slot].info, nil
}

func (l lister) HavePodsWithAffinityList() ([]fwk.NodeInfo, error) {
	return l.having(fwk.NodeInfo.GetPodsWithAffinity), nil
}

func (l lister) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.having(fwk.NodeInfo.GetPodsWithRequiredAntiAffinity), nil
}

func (l lister) HavePodsWithRequiredNonHostScopedAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.having(fwk.NodeInfo.GetPodsWithRequiredNonHostScopedAntiAffinity), nil
}

func (l lister) having(pods func(fwk.NodeInfo) []fwk.PodInfo) []fwk.NodeInfo {
	var found []fwk.NodeInfo
	for _, info := range l.mirror.infos {
		if len(pods(info)) > 0 {
			found = append(found, info)
		}
	}
	return found
}
