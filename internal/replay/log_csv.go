package replay

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/berth/berth/api/keys"
)

// column is one that a CSV log may have.
type column struct {
	name     string
	required bool
	read     func(job *Job, cell string) error
}

var columns = []column{
	{"job_id", false, func(job *Job, cell string) error { job.ID = cell; return nil }},
	{"submission_time", true, func(job *Job, cell string) (err error) { job.Submitted, err = parseMoment(cell); return err }},
	{"duration", true, func(job *Job, cell string) (err error) { job.RunTime, err = parseSpan(cell); return err }},
	{"num_gpu", true, func(job *Job, cell string) (err error) { job.Size, err = parseCount(cell); return err }},
	{"time_limit", false, func(job *Job, cell string) (err error) { job.Limit, err = parseSpan(cell); return err }},
	{"namespace", false, func(job *Job, cell string) error { job.Namespace = cell; return invalid(cell, content.IsDNS1123Label) }},
	{"quota", false, func(job *Job, cell string) error { job.Quota = cell; return invalid(cell, content.IsLabelValue) }},
	{"priority", false, func(job *Job, cell string) error {
		priority, err := parseCount(cell)
		job.Priority = int32(priority)
		return err
	}},
	{"interruptible", false, func(job *Job, cell string) (err error) {
		if job.Interruptible, err = strconv.ParseBool(cell); err != nil {
			return fmt.Errorf("%.40q is neither true nor false", cell)
		}
		return nil
	}},
}

func readCSV(r io.Reader) (*Log, error) {
	rows := csv.NewReader(r)
	header, err := rows.Read()
	if err != nil {
		return nil, err
	}
	// Spreadsheets begin a file with a byte order mark.
	header[0] = strings.TrimPrefix(header[0], "\ufeff")
	places := make([]int, len(columns))
	for i, c := range columns {
		places[i] = slices.IndexFunc(header, func(title string) bool { return strings.EqualFold(strings.TrimSpace(title), c.name) })
		if places[i] < 0 && c.required {
			return nil, fmt.Errorf("the first line names no column %s: a CSV log needs submission_time, duration and num_gpu", c.name)
		}
	}
	log := &Log{Resource: keys.ResourceNvidiaGPU}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return log, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := rows.FieldPos(0)
		if err := log.addRow(row, places, line); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

// addRow takes the place of each of the columns in the row, or -1.
func (l *Log) addRow(row []string, places []int, line int) error {
	job, complete := Job{ID: "on line " + strconv.Itoa(line)}, true
	for i, c := range columns {
		var cell string
		if places[i] >= 0 {
			cell = strings.TrimSpace(row[places[i]])
		}
		if cell == "" {
			complete = complete && !c.required
		} else if err := c.read(&job, cell); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	switch {
	case job.Size < 0:
		return errors.New("num_gpu: it is negative")
	case !complete || job.Size == 0:
		l.Incomplete++
		return nil
	}
	return l.add(job)
}

func parseSpan(cell string) (time.Duration, error) {
	span, err := parseSeconds(cell)
	if span < 0 {
		return 0, fmt.Errorf("%.40q is negative", cell)
	}
	return span, err
}

// parseMoment reads seconds, or a date and time as the seconds since 1970.
func parseMoment(cell string) (time.Duration, error) {
	if at, err := time.Parse(time.RFC3339, cell); err == nil {
		cell = strconv.FormatInt(at.Unix(), 10)
	}
	return parseSpan(cell)
}

func invalid(cell string, check func(string) []string) error {
	if problems := check(cell); len(problems) > 0 {
		return fmt.Errorf("%.40q: %s", cell, problems[0])
	}
	return nil
}
