package snapshot

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/kube"
)

// clockSkew is how far a scheduler's clock may be behind the API server's.
const clockSkew = time.Minute

// trustedNamespaces returns, best first, the namespaces whose Leases are believed.
// A tenant can create a Lease, and a pod of any name and image, in a namespace of its own.
func trustedNamespaces(given []string) []string {
	return append(slices.Clone(given), metav1.NamespaceSystem, "koordinator-system")
}

// leaders finds the schedulers that hold a trusted Lease.
type leaders struct {
	namespaces []string
	// leases are in order of preference.
	leases []coordinationv1.Lease
	hosts  sets.Set[string]
}

func newLeaders(namespaces []string, leases []coordinationv1.Lease) leaders {
	l := leaders{namespaces: namespaces, hosts: sets.New[string]()}
	for _, lease := range leases {
		if slices.Contains(namespaces, lease.Namespace) {
			l.leases = append(l.leases, lease)
			l.hosts.Insert(holderOf(&lease).Host)
		}
	}
	usual := []string{config.KoordSchedulerName, config.DefaultLeaseName}
	slices.SortStableFunc(l.leases, func(a, b coordinationv1.Lease) int {
		return cmp.Or(
			cmp.Compare(slices.Index(namespaces, a.Namespace), slices.Index(namespaces, b.Namespace)),
			cmp.Compare(slices.Index(usual, b.Name), slices.Index(usual, a.Name)))
	})
	return l
}

func holderOf(lease *coordinationv1.Lease) kube.Holder {
	return kube.ParseHolder(ptr.Deref(lease.Spec.HolderIdentity, ""))
}

// hostOf is how a scheduler in the pod would name itself.
func hostOf(pod *corev1.Pod) string {
	if pod.Spec.HostNetwork {
		return pod.Spec.NodeName
	}
	return pod.Name
}

// concerns picks the pods whose commands must be read before they are trimmed.
func (l leaders) concerns(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && len(pod.Spec.Containers) > 0 && (l.hosts.Has(hostOf(pod)) || looksLikeScheduler(pod))
}

// holdersOf returns the pod that holds a Lease, or all that may if they share the host's network.
func holdersOf(lease *coordinationv1.Lease, pods []*corev1.Pod) (holders []*corev1.Pod) {
	holder := holderOf(lease)
	var namesakes []*corev1.Pod
	for _, pod := range pods {
		if hostOf(pod) != holder.Host || cameAfter(pod, lease.Spec.AcquireTime) {
			continue
		}
		if namesakes = append(namesakes, pod); pod.Namespace == cmp.Or(holder.Namespace, lease.Namespace) {
			holders = append(holders, pod)
		}
	}
	// Where Berth's own Lease names no namespace, the pod's name must leave no doubt.
	if holder.Namespace == "" && lease.Name == config.DefaultLeaseName && len(namesakes) == 1 && !namesakes[0].Spec.HostNetwork {
		return namesakes
	}
	return holders
}

// cameAfter tells a pod that has only taken the holder's name.
func cameAfter(pod *corev1.Pod, acquired *metav1.MicroTime) bool {
	return acquired != nil && pod.CreationTimestamp.After(acquired.Add(clockSkew))
}

// findSchedulers reads the configuration of the first Berth and the first koord-scheduler
// among the holders. pods are those that l concerns.
func (s *Snapshot) findSchedulers(l leaders, pods []*corev1.Pod, get configMapGetter) {
	tried := map[**Scheduler]bool{}
	for i := range l.leases {
		for _, pod := range holdersOf(&l.leases[i], pods) {
			found, container := s.schedulerOf(pod, &l.leases[i])
			if found == nil || tried[found] {
				continue
			}
			tried[found] = true
			var err error
			if *found, err = schedulerIn(pod, &pod.Spec.Containers[container], get); err != nil {
				s.warnf("the configuration of the scheduler in pod %s/%s cannot be read: %v", pod.Namespace, pod.Name, err)
			}
		}
	}
	if i := slices.IndexFunc(pods, looksLikeScheduler); i >= 0 && len(tried) == 0 {
		s.warnf("pod %s/%s looks like a scheduler, but is not seen to hold a Lease in %s, so its configuration is not used; "+
			"if you trust it, give --lease-namespace or --config", pods[i].Namespace, pods[i].Name, strings.Join(l.namespaces, " or "))
	}
}

// schedulerOf says which scheduler a holder is, and in which container. It is nil for any other program.
func (s *Snapshot) schedulerOf(pod *corev1.Pod, lease *coordinationv1.Lease) (found **Scheduler, container int) {
	berth, koordinator := slices.IndexFunc(pod.Spec.Containers, isBerth), slices.IndexFunc(pod.Spec.Containers, isKoordinator)
	// Berth may run in koord-scheduler's place, under its command and any image name.
	signedByBerth := holderOf(lease).Namespace != ""
	switch {
	case berth >= 0:
		return &s.Berth, berth
	case labelledBerth(pod), koordinator >= 0 && signedByBerth:
		return &s.Berth, max(koordinator, 0)
	case koordinator >= 0:
		return &s.Koordinator, koordinator
	case lease.Name == config.DefaultLeaseName && !pod.Spec.HostNetwork:
		return &s.Berth, 0
	}
	return nil, 0
}

func looksLikeScheduler(pod *corev1.Pod) bool {
	return labelledBerth(pod) || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return isBerth(c) || isKoordinator(c) })
}

func isBerth(c corev1.Container) bool {
	image, _, _ := strings.Cut(strings.ReplaceAll(path.Base(c.Image), "@", ":"), ":")
	// The dashboard and the shadow run the berth command from the same image.
	return runs(c, "berth-scheduler") || (image == "berth" || image == "berth-scheduler") && !runs(c, "berth")
}

func isKoordinator(c corev1.Container) bool {
	return !isBerth(c) && (runs(c, config.KoordSchedulerName) || strings.HasPrefix(path.Base(c.Image), config.KoordSchedulerName))
}

func runs(c corev1.Container, program string) bool {
	return len(c.Command) > 0 && path.Base(c.Command[0]) == program
}

func labelledBerth(pod *corev1.Pod) bool { return pod.Labels["app.kubernetes.io/name"] == "berth" }
