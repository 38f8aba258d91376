package model

// ZoneSet is some of a node's NUMA zones, one bit for each id.
type ZoneSet uint64

// AnyZone sets no limit.
const AnyZone ZoneSet = 0

// MaxZoneID is the highest id that a set can hold.
const MaxZoneID = 63

// Allows reports whether something in the given zone may be used. What has a
// negative id is in no zone, and suits every set.
func (s ZoneSet) Allows(id int) bool { return s == AnyZone || id < 0 || s>>id&1 == 1 }
