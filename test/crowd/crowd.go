// Package crowd plays everyone in a crowded cluster but its scheduler: administrators,
// teams, a tenant who cheats, controllers and kubelets. It uses every feature, and judges
// what the scheduler makes of them from the API objects alone.
//
// The soak gives it a real API server, and the simulation one in memory.
package crowd

import (
	"fmt"
	"math/rand/v2"
	"time"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/test/audit"
)

// Server is the crowd's own way to the objects, which no fault touches.
type Server interface {
	Now() time.Time
	// Create returns the object as it is stored.
	Create(Object) Object
	// Update and SetStatus report false if the object has changed since it was read.
	Update(Object) bool
	SetStatus(Object) bool
	// Remove deletes an object at once, if it exists.
	Remove(Object)
	// List returns the objects of one kind in all namespaces, in order. They may be shared.
	List(like Object) []Object
}

// Habits is how a crowd behaves.
type Habits struct {
	Seed uint64
	// Tick is the unit of all run times and delays, and a whole number of seconds.
	Tick time.Duration
	// Claims adds pods with resource claims, for a server that stores their allocations.
	Claims bool
}

// Configuration is Berth's defaults, with delays of a few ticks and with fair share.
func (h Habits) Configuration() string {
	return fmt.Sprintf(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
podMaxBackoffSeconds: 2
profiles:
- schedulerName: berth
  pluginConfig:
  - {name: ElasticQuota, args: {delayEvictTime: %s}}
  - {name: Berth, args: {holdRoomAfter: %s, brokenGangTimeout: %s, drainBeforeMaintenance: %[3]s, fairShareHalfLife: %s}}
`, h.Tick, 2*h.Tick, 4*h.Tick, 300*h.Tick)
}

// Crowd belongs to one goroutine.
type Crowd struct {
	*rand.Rand
	Habits
	// Tally counts what has been seen to happen.
	Tally Tally

	server Server
	// fixtures has the objects that only the crowd changes, so that a look need not list them.
	fixtures audit.Cluster
	// jobs is those that have not ended, oldest first, and named counts all names given.
	jobs  []*job
	named int

	round   round
	counted map[occurrence]bool
}

// Gather furnishes an empty cluster.
func Gather(server Server, habits Habits) *Crowd {
	c := &Crowd{
		Rand: rand.New(rand.NewPCG(habits.Seed, 0)), Habits: habits, Tally: Tally{},
		server: server, round: newRound(), counted: map[occurrence]bool{},
	}
	c.furnish()
	return c
}

func pick[Value any](c *Crowd, values ...Value) Value { return values[c.IntN(len(values))] }

func (c *Crowd) oneIn(n int) bool { return c.IntN(n) == 0 }

func (c *Crowd) ticks(n int) time.Duration { return time.Duration(n) * c.Tick }

// fromStart gives the time so many ticks from now as the builders take it.
func (c *Crowd) fromStart(ticks int) time.Duration {
	return c.server.Now().Add(c.ticks(ticks)).Sub(Start())
}

func (c *Crowd) create(objects ...Object) {
	for _, object := range objects {
		c.server.Create(object)
	}
}

func list[Kind any, Pointer interface {
	*Kind
	Object
}](c *Crowd) (all []Pointer) {
	for _, object := range c.server.List(Pointer(new(Kind))) {
		all = append(all, object.(Pointer))
	}
	return all
}
