package advice

import (
	"cmp"
	"strings"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// NamesOf returns what people may know a pod by: first the workload under which the queue
// lists it, then itself, its owner and its controller. Some may be the same.
func NamesOf(pod *model.Pod) []Object {
	names := []Object{WorkloadOf(pod), replica.KeyFor(pod.Ref)}
	if pod.Reservation == nil {
		names = append(names, OwnersOf(pod.Object)...)
	}
	return names
}

// shortKinds has kubectl's short names, and the word gang. It is never modified.
var shortKinds = map[string]string{
	"po": "pod", "deploy": "deployment", "sts": "statefulset", "rs": "replicaset", "ds": "daemonset",
	"pg": "podgroup", "pgs": "podgroup", "gang": "podgroup", "lws": "leaderworkerset",
}

// ParseKind takes what kubectl takes and prints, such as po, jobs and job.batch. It returns
// the kind in the singular and in lower case, and the API group if one was given.
func ParseKind(word string) (kind, group string) {
	kind, group, _ = strings.Cut(strings.ToLower(word), ".")
	return cmp.Or(shortKinds[kind], strings.TrimSuffix(kind, "s")), group
}
