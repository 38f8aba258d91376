package placement

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// zoneLabels are those by which a volume without node affinity says where it is.
var zoneLabels = []string{
	corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion,
}

func (q *query) byZone() groups {
	nodes := alike{query: q}
	for _, key := range zoneLabels {
		nodes.byLabel(key)
	}
	return nodes.groups()
}

// byConflicts is for VolumeRestrictions. A claim that is in use by its one pod rules out
// all nodes, and a disk in the pod's spec only those where other pods mount something.
func (q *query) byConflicts() groups {
	inline := slices.ContainsFunc(q.Subject.object.Spec.Volumes, isInline)
	if !inline {
		return (&alike{}).groups()
	}
	return groups{results: make([]filterResult, 2), of: func(slot int32) int {
		if len(q.mirror.nodes[slot].info.Pods) > 0 {
			return -1
		}
		return 0
	}}
}

// bindingChecks asks apart about bound claims, which are often the pod's own, and about
// unbound ones, which are costly to match but alike from pod to pod.
func (q *query) bindingChecks(ctx context.Context, whole *filterRun, use shortcuts) (checks []*check) {
	var bound, unbound []corev1.Volume
	var boundClaims, unboundClaims []*corev1.PersistentVolumeClaim
	for v, claim := range q.placer.volumes.claimsOf(whole.pod) {
		if claim.Spec.VolumeName != "" {
			bound, boundClaims = append(bound, *v), append(boundClaims, claim)
		} else {
			unbound, unboundClaims = append(unbound, *v), append(unboundClaims, claim)
		}
	}
	if whole.narrowed = len(unbound) > 0; use == focusOnly {
		return []*check{{filterRun: whole}}
	}
	runFor := func(volumes []corev1.Volume) *filterRun {
		if len(bound) == 0 || len(unbound) == 0 {
			return whole
		}
		return whole.forPart(ctx, &corev1.Pod{ObjectMeta: whole.pod.ObjectMeta, Spec: corev1.PodSpec{Volumes: volumes}})
	}
	if len(bound) > 0 {
		checks = append(checks, q.boundCheck(runFor(bound), boundClaims))
	}
	if len(unbound) > 0 {
		checks = append(checks, q.unboundCheck(runFor(unbound), unboundClaims))
	}
	return checks
}

func (q *query) boundCheck(run *filterRun, claims []*corev1.PersistentVolumeClaim) *check {
	var volumes []*corev1.PersistentVolume
	nodes := alike{query: q}
	for _, claim := range claims {
		bound, err := q.placer.volumes.volumes.Get(claim.Spec.VolumeName)
		if err != nil {
			return &check{filterRun: run}
		}
		volumes = append(volumes, bound)
		nodes.bySelector(affinityOf(bound))
	}
	translator := csitranslation.New()
	if !slices.ContainsFunc(volumes, func(v *corev1.PersistentVolume) bool { return v.Spec.CSI == nil && translator.IsPVMigratable(v) }) {
		return &check{filterRun: run, groups: nodes.groups()}
	}
	// An in-tree volume's affinity is rewritten for the nodes that have migrated to CSI.
	reads := []byte("bound")
	for _, bound := range volumes {
		plugin, _ := translator.GetInTreePluginNameFromSpec(bound, nil)
		reads = appendLocation(append(reads, plugin...), bound)
	}
	c := &check{filterRun: run, unchanged: func() bool { return q.placer.volumes.stillHas(claims, volumes) }}
	c.keepIn(reads, q.placer.volumes.stamps)
	return c
}

func (q *query) unboundCheck(run *filterRun, claims []*corev1.PersistentVolumeClaim) *check {
	run.narrowed, run.scorer = true, q.profile.scorers[names.VolumeBinding]
	index, nodes := q.placer.volumes, alike{query: q}
	reads, spokenFor := []byte("unbound"), false
	for _, claim := range claims {
		class := volume.GetPersistentVolumeClaimClass(claim)
		for _, key := range index.keysOf(class) {
			nodes.byLabel(key)
		}
		if selected := index.selectedNodes(claim); len(selected) > 0 {
			nodes.byValues(nodeNameKey, selected...)
			spokenFor = true
		}
		for _, reserved := range index.reservedFor(claim) {
			nodes.bySelector(affinityOf(reserved))
			spokenFor = true
		}
		reads = strconv.AppendBool(appendRequest(reads, claim), index.tracksCapacity(class))
	}
	c := &check{filterRun: run, groups: nodes.groups(), unchanged: func() bool { return index.stillHas(claims, nil) }}
	if !spokenFor {
		c.keepIn(reads, index.stampsFor(claims))
	}
	return c
}

// appendRequest encodes what an unbound claim asks for, less the data to fill it with.
func appendRequest(key []byte, claim *corev1.PersistentVolumeClaim) []byte {
	spec := claim.Spec
	spec.DataSource, spec.DataSourceRef = nil, nil
	// The generated encoder sorts map keys, and cannot fail on these fields.
	encoded, _ := spec.Marshal()
	return fmt.Appendf(key, "%q%q", volume.GetPersistentVolumeClaimClass(claim), encoded)
}

// appendLocation encodes where a volume can be reached.
func appendLocation(key []byte, v *corev1.PersistentVolume) []byte {
	key = strconv.AppendQuote(key, affinityOf(v).String())
	for _, label := range zoneLabels {
		key = strconv.AppendQuote(key, v.Labels[label])
	}
	return key
}

func affinityOf(v *corev1.PersistentVolume) *corev1.NodeSelector {
	if v.Spec.NodeAffinity == nil {
		return nil
	}
	return v.Spec.NodeAffinity.Required
}
