package quota

import (
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// rates is how much of each resource a quota is using, in the units of its record.
type rates map[corev1.ResourceName]float64

// advanced returns the record as it is at a later time, if nothing has changed by then.
func advanced(r *model.UsageRecord, to time.Time) *model.UsageRecord {
	later := *r
	if to.After(r.At) {
		later.At = to
	}
	later.Resources = make(map[corev1.ResourceName]model.ResourceUsage, len(r.Resources))
	for name, usage := range r.Resources {
		usage.Hours += usage.Using * later.At.Sub(r.At).Hours()
		for i, resolution := range model.Resolutions {
			usage.Buckets[i] = filled(usage.Buckets[i], resolution, usage.Using, r.At, later.At)
		}
		later.Resources[name] = usage
	}
	return &later
}

// filled moves buckets on from one time to another, and adds the use between the two.
func filled(old model.Buckets, resolution model.Resolution, using float64, from, to time.Time) model.Buckets {
	width := resolution.Width
	passed := int(min(to.Truncate(width).Sub(from.Truncate(width))/width, time.Duration(resolution.Kept)))
	buckets := make(model.Buckets, min(passed+max(len(old), 1), resolution.Kept))
	copy(buckets[passed:], old)
	for i, start := 0, to.Truncate(width); i < len(buckets) && to.After(from); i, start = i+1, start.Add(-width) {
		buckets[i] += using * min(to.Sub(start), to.Sub(from)).Hours()
		to = start
	}
	for len(buckets) > 0 && buckets[len(buckets)-1] == 0 {
		buckets = buckets[:len(buckets)-1]
	}
	return buckets
}

// resumed is [advanced] for a record that nobody may have kept since its time. A scheduler
// would have renewed it, so beyond that only the use that is still there is believed.
func resumed(r *model.UsageRecord, now time.Time, present rates) *model.UsageRecord {
	trusted := r.At.Add(2 * renewAfter)
	switch {
	case r.At.After(now.Add(renewAfter)):
		// A clock was wrong. Waiting for that time would stop the count.
		moved := *r
		moved.Since, moved.At = now.Add(r.Since.Sub(r.At)), now
		return &moved
	case now.After(trusted):
		r = advanced(r, trusted)
		for name, usage := range r.Resources {
			usage.Using = min(usage.Using, present[name])
			r.Resources[name] = usage
		}
	}
	return advanced(r, now)
}

// curve is a resource's past as points, from the record's time backwards. Between two
// points the use is taken to be even.
type curve []point

// point has the resource-hours from its time until the record's.
type point struct {
	at    time.Time
	hours float64
}

func curveOf(r *model.UsageRecord, name corev1.ResourceName) curve {
	points := 2
	for _, resolution := range model.Resolutions {
		points += resolution.Kept
	}
	usage, c := r.Resources[name], append(make(curve, 0, points), point{at: r.At})
	extend := func(at time.Time, hours float64) {
		// Stored buckets are rounded, so a coarser sum may fall just short of a finer one.
		if last := c[len(c)-1]; at.Before(last.at) {
			c = append(c, point{at, min(max(hours, last.hours), usage.Hours)})
		}
	}
	for i, resolution := range model.Resolutions {
		var hours float64
		start := r.At.Truncate(resolution.Width)
		for bucket := 0; bucket < resolution.Kept && start.After(r.Since); bucket++ {
			if bucket < len(usage.Buckets[i]) {
				hours += usage.Buckets[i][bucket]
			}
			extend(start, hours)
			start = start.Add(-resolution.Width)
		}
	}
	extend(r.Since, usage.Hours)
	return c
}

func (c curve) since(t time.Time) float64 {
	if !t.Before(c[0].at) {
		return 0
	}
	for i, earlier := range c[1:] {
		if later := c[i]; !t.Before(earlier.at) {
			return later.hours + (earlier.hours-later.hours)*later.at.Sub(t).Hours()/later.at.Sub(earlier.at).Hours()
		}
	}
	return c[len(c)-1].hours
}

// decayedMean is the mean use, in which each moment counts half as much as one a half-life later.
func (c curve) decayedMean(halfLife time.Duration) (mean float64) {
	left := 1.0
	for i, earlier := range c[1:] {
		later, rest := c[i], math.Exp2(-c[0].at.Sub(earlier.at).Hours()/halfLife.Hours())
		mean += (left - rest) * (earlier.hours - later.hours) / later.at.Sub(earlier.at).Hours()
		left = rest
	}
	return mean
}

// HoursBetween returns the resource-hours that a record has between two times. A bucket
// that lies partly between them counts in proportion.
func HoursBetween(r *model.UsageRecord, name corev1.ResourceName, since, until time.Time) float64 {
	c := curveOf(r, name)
	return c.since(since) - c.since(until)
}
