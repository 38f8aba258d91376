package advice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// Findings is what Berth would not carry out as written.
type Findings struct {
	// NoEffect names what the configuration asks for and Berth does not implement.
	NoEffect []string `json:"noEffect"`
	// Problems come blocking ones first.
	Problems []Problem `json:"problems"`
}

// Problem is one thing that is invalid or unsupported, and all objects that have it.
type Problem struct {
	// Blocking says that jobs wait because of it. Otherwise a default takes the value's place.
	Blocking bool     `json:"blocking"`
	Field    string   `json:"field,omitempty"`
	Message  string   `json:"message"`
	Objects  []Object `json:"objects"`
}

// Blocked reports whether any problem is blocking.
func (f *Findings) Blocked() bool { return len(f.Problems) > 0 && f.Problems[0].Blocking }

// Check judges a running pod as it would the pod that replaces it.
func (a *Advisor) Check(ctx context.Context) (*Findings, error) {
	if err := a.settle(ctx); err != nil {
		return nil, err
	}
	found := problems{}
	for _, pod := range a.members {
		if !pod.Finished {
			found.add(pod.Ref, a.faultsOf(a.engine.Ranked(pod)))
		}
	}
	for group := range a.replica.PodGroups() {
		found.add(group.Ref, group.Faults)
	}
	for _, byObject := range []map[model.Ref]model.Faults{a.engine.Ledger().Quotas.Faults(), a.engine.GangFaults()} {
		for ref, faults := range byObject {
			found.add(ref, faults)
		}
	}
	a.checkNetworkRequests(found)
	a.checkTraps(found)
	judged := append(model.PodGroupKinds(), model.KindPod, model.KindReservation, model.KindJobSet, model.KindLeaderWorkerSet,
		model.KindElasticQuota, model.KindNamespaceQuota, model.KindQuotaProfile)
	// What describes a node never blocks a job, so the engine's warnings say all there is.
	for ref, message := range a.warnings {
		if !slices.Contains(judged, ref.Kind) {
			found.add(ref, model.Faults{{Problem: message}})
		}
	}
	return &Findings{NoEffect: append([]string{}, a.config.NoEffect...), Problems: found.list()}, nil
}

func (a *Advisor) faultsOf(pod *model.Pod) model.Faults {
	if !a.answersTo(pod.Profile) && (pod.Profile == config.KoordSchedulerName || pod.Reservation != nil) {
		return model.Faults{{
			Field: "schedulerName", Blocking: true,
			Problem: fmt.Sprintf("%q is not a profile of this configuration, so Berth would not place it", pod.Profile),
		}}
	}
	if !a.answersTo(pod.Profile) {
		return nil
	}
	faults := slices.Concat(pod.Faults, a.engine.Ledger().OwnerFaults(pod), a.quotaFaultsOf(pod))
	if stored, isPod := a.replica.Object(replica.KeyFor(pod.Ref)).(*corev1.Pod); isPod && pod.NodeName != "" {
		replacement := *stored
		replacement.Spec.NodeName = ""
		faults = append(faults, a.config.Settings.ParsePod(&replacement).Faults...)
	}
	// A bad minimum blocks its gang unless another member has a good one.
	if bad := pod.Gang.BadMin; bad != nil {
		gang, _ := a.engine.ViewGang(pod.Gang.ID)
		for i := range faults {
			faults[i].Blocking = faults[i].Blocking || faults[i] == *bad && gang.Spec == nil
		}
	}
	return faults
}

type problems map[model.Fault][]Object

func (p problems) add(ref model.Ref, faults model.Faults) { p.addTo(replica.KeyFor(ref), faults) }

func (p problems) addTo(object Object, faults model.Faults) {
	for _, fault := range faults {
		p[fault] = append(p[fault], object)
	}
}

func (p problems) list() []Problem {
	list := []Problem{}
	for fault, objects := range p {
		slices.SortFunc(objects, Object.Compare)
		list = append(list, Problem{Blocking: fault.Blocking, Field: fault.Field, Message: fault.Problem, Objects: slices.Compact(objects)})
	}
	slices.SortFunc(list, func(x, y Problem) int {
		switch {
		case x.Blocking && !y.Blocking:
			return -1
		case y.Blocking && !x.Blocking:
			return 1
		}
		return cmp.Or(x.Objects[0].Compare(y.Objects[0]), cmp.Compare(x.Field, y.Field), cmp.Compare(x.Message, y.Message))
	})
	return list
}
