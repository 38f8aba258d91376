package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth/berth/api/keys"
)

// GPUs is the name under which usage counts cards, whatever name pods ask for them by.
const GPUs corev1.ResourceName = "gpu"

// MaxRecordedResources bounds the size of a record.
const MaxRecordedResources = 8

// Resolution is a length of bucket, and how many of those a record keeps.
type Resolution struct {
	Width time.Duration
	Kept  int
}

// Resolutions are those of [ResourceUsage.Buckets]. Each covers the present too, so that none is folded into another.
var Resolutions = [...]Resolution{{5 * time.Minute, 13}, {time.Hour, 25}, {6 * time.Hour, 33}, {24 * time.Hour, 93}}

// UsageRecord is what a quota and its descendants have used. It says what they are
// using too, so that it stays true for as long as that does not change. Never modify one.
type UsageRecord struct {
	// Quota keeps a copy of the object under another name from inheriting the record.
	Quota string `json:"quota"`
	// The record covers the time from Since to At.
	Since     time.Time                             `json:"since"`
	At        time.Time                             `json:"at"`
	Resources map[corev1.ResourceName]ResourceUsage `json:"resources"`
	// WeightDivisors are those that fair share has in force, other than 1.
	WeightDivisors map[corev1.ResourceName]float64 `json:"weightDivisors,omitempty"`
}

// ResourceUsage counts in cores, bytes or whole devices.
type ResourceUsage struct {
	// Using holds from the record's time on.
	Using float64 `json:"using"`
	// Hours is the total, in resource-hours.
	Hours   float64                   `json:"hours"`
	Buckets [len(Resolutions)]Buckets `json:"buckets"`
}

// Buckets has the resource-hours of each period of one length, from that of the record's
// time backwards. Periods begin on the hour or day in UTC. Zeros at the end are left out.
type Buckets []float64

// MarshalJSON keeps five digits, because the record is stored anew with each status.
func (b Buckets) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, hours := range b {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendFloat(text, hours, 'g', 5, 64)
	}
	return append(text, ']'), nil
}

// Annotation is the record as it is stored.
func (r *UsageRecord) Annotation() string {
	text, err := json.Marshal(r)
	utilruntime.Must(err) // Its figures and times were checked when they were read.
	return string(text)
}

func (q *ElasticQuota) parseUsage() {
	text := q.Object.Annotations[keys.AnnotationQuotaUsage]
	if text == "" {
		return
	}
	record := &UsageRecord{}
	err := json.Unmarshal([]byte(text), record)
	if err == nil {
		err = record.check(q.Name)
	}
	if err != nil {
		q.warn(AnnotationField(keys.AnnotationQuotaUsage), fmt.Sprintf("is ignored, and will be replaced: %.200v", err))
		return
	}
	record.Since, record.At = record.Since.UTC(), record.At.UTC()
	q.Usage = record
}

func (r *UsageRecord) check(quota string) error {
	switch {
	case r.Quota != quota:
		return fmt.Errorf("it is the record of quota %.63q", r.Quota)
	case r.Since.Year() < 2000 || r.At.Year() > 2200 || r.At.Before(r.Since):
		return errors.New("its times are out of order or range")
	case len(r.Resources) > MaxRecordedResources:
		return fmt.Errorf("it has more than %d resources", MaxRecordedResources)
	}
	figures := slices.Collect(maps.Values(r.WeightDivisors))
	for _, usage := range r.Resources {
		figures = append(figures, usage.Using, usage.Hours)
		for i, buckets := range usage.Buckets {
			if figures = append(figures, buckets...); len(buckets) > Resolutions[i].Kept {
				return errors.New("it has too many buckets")
			}
		}
	}
	// Sums of figures below this cannot overflow.
	const most = 1e60
	if slices.ContainsFunc(figures, func(figure float64) bool { return figure < 0 || figure > most }) {
		return errors.New("a figure is out of range")
	}
	return nil
}
