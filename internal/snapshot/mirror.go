package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

const (
	// A watch cannot tell a quiet cluster from a server that has stopped, so the server is also probed.
	probeInterval = time.Second
	probeTimeout  = 5 * time.Second
	// schedulerInterval is how soon a new leader, or a change to its configuration, is noticed.
	schedulerInterval = 30 * time.Second
	requestTimeout    = time.Minute
)

// Mirror is a copy of a cluster that watches keep up to date. Any goroutine may use it.
type Mirror struct {
	client *Client
	kinds  []*mirroredKind

	// mu guards what follows, and the state of each kind.
	mu      sync.Mutex
	changes uint64
	// answered is when the last probe that succeeded was sent.
	answered time.Time
	probeErr error
	// schedulers has only those, their templates, and the warnings about them. It is nil until they have been looked for.
	schedulers *Snapshot
	// journal is nil unless changes are recorded.
	journal *Journal
}

// Freshness says how far a mirror can be believed.
type Freshness struct {
	// Changes moves whenever a snapshot would differ from the last.
	Changes uint64
	// AsOf is the latest time at which the server answered and every kind was being followed.
	AsOf time.Time
	// Err is what keeps AsOf from moving on, if that is known.
	Err error
}

// Follow returns at once, and keeps the mirror up to date until ctx ends.
func (c *Client) Follow(ctx context.Context) *Mirror {
	// Failures are told through Freshness.
	ctx = klog.NewContext(ctx, logr.Discard())
	m := &Mirror{client: c}
	for _, kind := range kinds.All() {
		if !kind.Has(kinds.Sole) {
			m.kinds = append(m.kinds, &mirroredKind{mirror: m, kind: kind})
		}
	}
	for _, k := range m.kinds {
		go k.follow(ctx)
	}
	go wait.UntilWithContext(ctx, m.probe, probeInterval)
	go func() {
		if m.await(ctx, func() (bool, error) {
			return m.of(model.KindPod).objects != nil && m.of(model.KindNode).objects != nil, nil
		}) == nil {
			wait.UntilWithContext(ctx, m.findSchedulers, schedulerInterval)
		}
	}()
	return m
}

// await polls a condition, which is called with the lock held.
func (m *Mirror) await(ctx context.Context, condition func() (bool, error)) error {
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		return condition()
	})
}

func (m *Mirror) of(name model.Kind) *mirroredKind {
	return m.kinds[slices.IndexFunc(m.kinds, func(k *mirroredKind) bool { return k.kind.Name == name })]
}

// probe asks for one key, in a way that the server cannot answer without its storage.
func (m *Mirror) probe(ctx context.Context) {
	sent := time.Now()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := m.client.rest.Get().AbsPath("/api/v1/nodes").Param("fieldSelector", "metadata.name=berth-probe").Do(ctx).Error()
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the API server has not answered within %s", probeTimeout)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.probeErr = err; err == nil {
		m.answered = sent
	}
}

// answers tells a failure of one API from an outage.
func (m *Mirror) answers() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.probeErr == nil
}

// findSchedulers reads the holders of Leases again, since the mirror's pods have lost their commands.
func (m *Mirror) findSchedulers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	leaders := m.client.findLeaders(ctx)
	var candidates []*corev1.Pod
	var nodes []replica.Object
	m.mu.Lock()
	for _, d := range m.of(model.KindNode).objects {
		nodes = append(nodes, d.Object)
	}
	for _, d := range m.of(model.KindPod).objects {
		if pod := d.Object.(*corev1.Pod); leaders.concerns(pod) {
			candidates = append(candidates, pod)
		}
	}
	m.mu.Unlock()
	slices.SortFunc(candidates, func(a, b *corev1.Pod) int { return cmp.Compare(keyOf(a), keyOf(b)) })

	found := &Snapshot{}
	for i, pod := range candidates {
		if leaders.hosts.Has(hostOf(pod)) {
			candidates[i] = &corev1.Pod{}
			if err := m.client.get(ctx, "pods", pod.Namespace, pod.Name, candidates[i]); err != nil {
				found.warnf("pod %s may be the scheduler, but cannot be read: %v", keyOf(pod), err)
			}
		}
	}
	found.findSchedulers(leaders, candidates, m.client.configMaps(ctx))
	// The nodes only tell whether templates are missed.
	found.Objects = nodes
	found.addTemplates(m.client.configMaps(ctx))
	found.Objects = slices.Clone(found.Objects[len(nodes):])
	for _, configMap := range found.Objects {
		trim(configMap)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	// During an outage, a scheduler that is not found has not gone.
	if m.schedulers == nil || ctx.Err() == nil && m.probeErr == nil && !reflect.DeepEqual(found, m.schedulers) {
		m.schedulers = found
		m.changes++
	}
}

// Freshness takes no time to speak of.
func (m *Mirror) Freshness() Freshness {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.freshness()
}

func (m *Mirror) freshness() Freshness {
	f := Freshness{Changes: m.changes, AsOf: m.answered, Err: m.probeErr}
	for _, k := range m.kinds {
		if !k.followed && k.asOf.Before(f.AsOf) {
			f.AsOf = k.asOf
		}
		f.Err = cmp.Or(f.Err, k.err)
	}
	return f
}

// Snapshot returns the cluster as the mirror has it, and shares its objects. It waits until
// every kind has been listed once, and fails if one has not been and cannot be.
func (m *Mirror) Snapshot(ctx context.Context) (*Snapshot, Freshness, error) {
	return m.snapshot(ctx, func() {})
}

// snapshot calls copying with the lock held, so that no change comes between the two.
func (m *Mirror) snapshot(ctx context.Context, copying func()) (*Snapshot, Freshness, error) {
	if err := m.await(ctx, m.complete); err != nil {
		return nil, Freshness{}, err
	}
	copies := make([]map[string]kinds.Decoded, len(m.kinds))
	var forbidden []string
	m.mu.Lock()
	copying()
	freshness := m.freshness()
	s := &Snapshot{Taken: time.Now().Truncate(time.Second), Berth: m.schedulers.Berth, Koordinator: m.schedulers.Koordinator}
	for i, k := range m.kinds {
		copies[i] = maps.Clone(k.objects)
		if k.forbidden {
			forbidden = append(forbidden, k.String())
		}
		if k.warning != "" {
			s.Warnings = append(s.Warnings, k.warning)
		}
	}
	s.warnOfForbidden(forbidden)
	s.Warnings = append(s.Warnings, m.schedulers.Warnings...)
	s.Objects = slices.Clone(m.schedulers.Objects)
	m.mu.Unlock()

	for _, objects := range copies {
		// In the order of a list, which breaks ties in the queue.
		for _, key := range slices.Sorted(maps.Keys(objects)) {
			s.add(objects[key])
		}
	}
	return s, freshness, nil
}

func (m *Mirror) complete() (bool, error) {
	complete := m.schedulers != nil && (!m.answered.IsZero() || m.probeErr != nil)
	for _, k := range m.kinds {
		if k.objects == nil && k.err != nil {
			return false, k.err
		}
		complete = complete && k.objects != nil
	}
	return complete, nil
}
