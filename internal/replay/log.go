// Package replay runs a log of jobs on the engine with a simulated clock, and on
// models of the batch schedulers that it is compared with.
package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Limits on a log. They keep sums of times and sizes from overflowing, and a replay in memory.
const (
	maxJobs     = 2_000_000
	maxLogBytes = 1 << 30
	maxSize     = 1_000_000
	maxSeconds  = 200 * 365 * 24 * 60 * 60
	maxRunTime  = 10 * 365 * 24 * time.Hour
)

// Job is one line of a log.
type Job struct {
	ID string
	// Submitted counts from the log's first job.
	Submitted time.Duration
	// RunTime is never more than Limit.
	RunTime time.Duration
	// Limit is the run time that its user declared, or zero.
	Limit time.Duration
	// Size is how many units of the log's resource it uses.
	Size int

	// The baselines know nothing of these.
	Namespace, Quota string
	Priority         int32
	Interruptible    bool
}

// Log is jobs in order of submission.
type Log struct {
	Jobs []Job
	// Resource is what the sizes count.
	Resource corev1.ResourceName
	// Nodes and PerNode describe the machine that it comes from. They are zero if it does not say.
	Nodes, PerNode int
	// Incomplete counts the lines that were left out, because they lack a time or a size.
	Incomplete int
}

// Read reads a log in the Standard Workload Format or as CSV, either of which may be gzipped.
func Read(r io.Reader) (*Log, error) {
	text := bufio.NewReader(r)
	if magic, _ := text.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(text)
		if err != nil {
			return nil, err
		}
		r = unzipped
	} else {
		r = text
	}
	limited := &io.LimitedReader{R: r, N: maxLogBytes}
	log, err := readText(bufio.NewReader(limited))
	switch {
	case limited.N == 0:
		return nil, errors.New("the log is larger than 1 GiB")
	case err != nil:
		return nil, err
	case len(log.Jobs) == 0:
		return nil, errors.New("the log has no jobs")
	}
	slices.SortStableFunc(log.Jobs, func(a, b Job) int { return cmp.Compare(a.Submitted, b.Submitted) })
	first := log.Jobs[0].Submitted
	for i := range log.Jobs {
		log.Jobs[i].Submitted -= first
	}
	return log, nil
}

func readText(text *bufio.Reader) (*Log, error) {
	start, _ := text.Peek(text.Size())
	line, _, _ := strings.Cut(strings.TrimSpace(string(start)), "\n")
	if strings.Contains(line, ",") && !strings.HasPrefix(line, ";") {
		return readCSV(text)
	}
	return readSWF(text)
}

func (l *Log) add(job Job) error {
	switch {
	case len(l.Jobs) == maxJobs:
		return fmt.Errorf("a log may have at most %d jobs", maxJobs)
	case job.Size > maxSize:
		return fmt.Errorf("a job may have a size of at most %d", maxSize)
	case max(job.RunTime, job.Limit) > maxRunTime:
		return errors.New("a job may run for at most ten years")
	case job.Limit > 0:
		// A pod's deadline is in whole seconds.
		job.Limit = (job.Limit + time.Second - 1).Truncate(time.Second)
		job.RunTime = min(job.RunTime, job.Limit)
	}
	l.Jobs = append(l.Jobs, job)
	return nil
}

func parseSeconds(text string) (time.Duration, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	if inRange := seconds >= -maxSeconds && seconds <= maxSeconds; err != nil || !inRange {
		return 0, fmt.Errorf("%.40q is not a number of seconds, within 200 years", text)
	}
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond), nil
}

// KeepFirst drops all but the first so many jobs.
func (l *Log) KeepFirst(jobs int) { l.Jobs = l.Jobs[:min(jobs, len(l.Jobs))] }

// KeepFitting drops the jobs that the empty cluster could not hold, and returns their number.
func (l *Log) KeepFitting(cluster *Cluster) (dropped int) {
	before, empty := len(l.Jobs), newRoom(cluster)
	l.Jobs = slices.DeleteFunc(l.Jobs, func(job Job) bool { return !empty.fits(job.Size) })
	return before - len(l.Jobs)
}

// MarkInterruptible marks the jobs of at most the given size.
func (l *Log) MarkInterruptible(size int) {
	for i := range l.Jobs {
		l.Jobs[i].Interruptible = l.Jobs[i].Interruptible || l.Jobs[i].Size <= size
	}
}

// HasLimits reports whether any job declares its run time.
func (l *Log) HasLimits() bool {
	return slices.ContainsFunc(l.Jobs, func(job Job) bool { return job.Limit > 0 })
}
