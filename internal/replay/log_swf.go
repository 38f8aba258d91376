package replay

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The fields of the Standard Workload Format that are read. A value of -1 is unknown.
const (
	swfID        = 0
	swfSubmitted = 1
	swfRunTime   = 3
	swfAllocated = 4
	swfRequested = 7
	swfLimit     = 8
)

func readSWF(r io.Reader) (*Log, error) {
	log := &Log{Resource: corev1.ResourceCPU}
	var nodes, processors int
	lines, number := bufio.NewScanner(r), 1
	for ; lines.Scan(); number++ {
		line := strings.TrimSpace(lines.Text())
		if comment, isComment := strings.CutPrefix(line, ";"); isComment {
			switch key, value, _ := strings.Cut(comment, ":"); strings.TrimSpace(key) {
			case "MaxNodes":
				nodes, _ = strconv.Atoi(strings.TrimSpace(value))
			case "MaxProcs":
				processors, _ = strconv.Atoi(strings.TrimSpace(value))
			}
		} else if line != "" {
			if err := log.addSWF(strings.Fields(line)); err != nil {
				return nil, fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: %w", number, err)
	}
	if log.Nodes = cmp.Or(max(nodes, 0), max(processors, 0)); log.Nodes > 0 {
		log.PerNode = max(processors/log.Nodes, 1)
	}
	return log, nil
}

func (l *Log) addSWF(fields []string) error {
	if len(fields) <= swfLimit {
		return fmt.Errorf("it has %d fields: a log is in the Standard Workload Format, which has 18, or CSV with a header", len(fields))
	}
	submitted, submittedErr := parseSeconds(fields[swfSubmitted])
	runTime, runTimeErr := parseSeconds(fields[swfRunTime])
	limit, limitErr := parseSeconds(fields[swfLimit])
	allocated, allocatedErr := parseCount(fields[swfAllocated])
	requested, requestedErr := parseCount(fields[swfRequested])
	if err := errors.Join(submittedErr, runTimeErr, limitErr, allocatedErr, requestedErr); err != nil {
		return err
	}
	size := cmp.Or(max(requested, 0), max(allocated, 0))
	if submitted < 0 || runTime < 0 || size == 0 {
		l.Incomplete++
		return nil
	}
	return l.add(Job{ID: strings.Clone(fields[swfID]), Submitted: submitted, RunTime: runTime, Limit: max(limit, 0), Size: size})
}

func parseCount(text string) (int, error) {
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number of 32 bits", text)
	}
	return int(count), nil
}
