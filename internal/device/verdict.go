package device

import (
	"strings"

	"github.com/berth/berth/internal/model"
)

// Verdict says why a node's cards will not do. It is less than [Verdicts].
type Verdict uint8

// Passes is the verdict on a node that will do.
const Passes Verdict = 0

// Verdicts is the number of possible verdicts.
const Verdicts = 1 + Verdict(causes)*Verdict(model.DeviceKinds)

type cause uint8

const (
	tooFew cause = iota
	// tooFewLocated is worded differently, as people search for both messages.
	tooFewLocated
	tooFewHealthy
	tooFewInScope
	noFreePartition
	switchesDiffer

	// No eviction cures those that follow.
	inventoryGone
	noPartitionTable
	noPartitionOfSize
	noTopology
	noFunctions
	noIsolation
	unshareable
	noTemplate
	pluginNeedsCore
	pluginNeedsMemory
	pluginNeedsOneCard
	causes
)

// reasons has TYPE in place of the type of card. It is never modified.
var reasons = [causes]string{
	tooFew:             "Insufficient TYPE devices",
	tooFewLocated:      "Insufficient GPU Devices",
	tooFewHealthy:      "Insufficient TYPE devices (some are unhealthy)",
	tooFewInScope:      "Insufficient Topology Scoped GPU Devices",
	noFreePartition:    "Insufficient Partitioned GPU Devices",
	switchesDiffer:     "node(s) Device Joint-Allocate rules violation",
	inventoryGone:      "Insufficient TYPE devices (the node's Device object is missing)",
	noPartitionTable:   "node(s) missing GPU Partition Table",
	noPartitionOfSize:  "node(s) Unsupported number of GPU requests",
	noTopology:         "node(s) missing GPU Device Topology Tree",
	noFunctions:        "Insufficient TYPE VirtualFunctions",
	noIsolation:        "GPUIsolationProviderHAMICore not found on the node",
	unshareable:        "node(s) GPU model does not support GPU Share",
	noTemplate:         "no matched GPU shared resource template",
	pluginNeedsCore:    "gpu core resource is required",
	pluginNeedsMemory:  "gpu memory is less than the device plugin can give",
	pluginNeedsOneCard: "multiple gpu share is not supported on device side",
}

func verdictOf(kind model.DeviceKind, why cause) Verdict {
	return 1 + Verdict(kind)*Verdict(causes) + Verdict(why)
}

func (v Verdict) kind() model.DeviceKind { return model.DeviceKind((v - 1) / Verdict(causes)) }

func (v Verdict) cause() cause { return cause(v-1) % causes }

// Reason words a verdict for a waiting pod's message.
func (*Books) Reason(verdict Verdict) string {
	if verdict == Passes {
		return ""
	}
	return strings.Replace(reasons[verdict.cause()], "TYPE", string(verdict.kind().Type()), 1)
}
