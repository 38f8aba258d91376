package model

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"
)

// MaxCPUID is the highest id of a logical CPU. Linux has no more.
const MaxCPUID = 8191

// CPUSet holds ids of logical CPUs, in rising order.
type CPUSet []int

// String prints a list such as "2-5,8".
func (s CPUSet) String() string { return cpuset.New(s...).String() }

// ParseCPUSet is the inverse of [CPUSet.String]. Unlike cpuset.Parse, it expands
// no range that it has not bounded, and allows spaces.
func ParseCPUSet(list string) (CPUSet, error) {
	var union cpuUnion
	if err := union.add(list); err != nil {
		return nil, err
	}
	return union.set(), nil
}

// cpuUnion gathers CPU lists, at a cost that does not grow with their ranges' widths.
type cpuUnion struct {
	// ends has, for each CPU, one more than the last CPU of the widest range that starts there.
	ends []int
}

func (u *cpuUnion) add(list string) error {
	if strings.TrimSpace(list) == "" {
		return nil
	}
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if errors.Join(firstErr, lastErr) != nil || first > last || last > MaxCPUID {
			return fmt.Errorf("%.20q is not a CPU id up to %d, or a rising range of them", part, MaxCPUID)
		}
		u.ends = append(u.ends, make([]int, max(last+1-len(u.ends), 0))...)
		u.ends[first] = max(u.ends[first], last+1)
	}
	return nil
}

func (u *cpuUnion) set() (cpus CPUSet) {
	reach := 0
	for id, end := range u.ends {
		if reach = max(reach, end); id < reach {
			cpus = append(cpus, id)
		}
	}
	return cpus
}
