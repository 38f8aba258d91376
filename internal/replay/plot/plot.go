// Package plot draws replays of one log side by side.
package plot

import (
	"fmt"
	"image/color"
	"io"
	"maps"
	"math/bits"
	"slices"
	"time"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/berth/berth/internal/replay"
)

// Policy is one replay.
type Policy struct {
	Name     string
	Outcomes []replay.Outcome
}

// steps is how many points a line over time has, however long the log is.
const steps = 200

// SVG draws the mean wait by size of job, and the waiting jobs and the cluster's use over time.
func SVG(w io.Writer, log *replay.Log, cluster *replay.Cluster, policies []Policy) error {
	end := lastEnd(log, policies)
	unit, unitName := time.Hour, "Hours"
	if end > 96*time.Hour {
		unit, unitName = 24*time.Hour, "Days"
	}
	waits := newPanel("Mean wait by size of job", "Size, in "+string(cluster.Resource), "Hours")
	waiting := newPanel("Waiting jobs", unitName, "Jobs")
	use := newPanel("Use of the cluster", unitName, "Percent")
	use.Y.Max = 100
	waits.Legend.Top, waits.Legend.Left, waits.Legend.Padding = true, true, 4
	waits.X.Tick.Marker = sizeTicks(log)

	for i, policy := range policies {
		queued, held := overTime(log, policy.Outcomes, end)
		lines := []*plotter.Line{
			{XYs: waitsBySize(log, policy.Outcomes)}, {XYs: queued.points(unit, 1)}, {XYs: held.points(unit, 100/float64(cluster.Capacity()))},
		}
		for j, panel := range []*gonum.Plot{waits, waiting, use} {
			lines[j].LineStyle = draw.LineStyle{Color: colour(i), Width: 1.5}
			panel.Add(lines[j])
		}
		waits.Add(&plotter.Scatter{XYs: lines[0].XYs, GlyphStyle: draw.GlyphStyle{Color: colour(i), Radius: 3, Shape: draw.CircleGlyph{}}})
		waits.Legend.Add(policy.Name, lines[0])
	}

	const width, height, margin = 10 * vg.Inch, 10 * vg.Inch, vg.Inch / 5
	image := vgsvg.New(width, height)
	page, panels := draw.New(image), [][]*gonum.Plot{{waits}, {waiting}, {use}}
	page.SetColor(color.White)
	page.Fill(page.Path())
	tiles := draw.Tiles{Rows: len(panels), Cols: 1, PadY: margin, PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: margin}
	for i, row := range gonum.Align(panels, tiles, page) {
		panels[i][0].Draw(row[0])
	}
	_, err := image.WriteTo(w)
	return err
}

func colour(i int) color.Color { return plotutil.DarkColors[i%len(plotutil.DarkColors)] }

func newPanel(title, x, y string) *gonum.Plot {
	p := gonum.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text, p.Y.Min = title, x, y, 0
	for _, f := range []*font.Font{&p.Title.TextStyle.Font, &p.Legend.TextStyle.Font, &p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font, &p.X.Tick.Label.Font, &p.Y.Tick.Label.Font} {
		f.Variant = "Sans"
	}
	return p
}

func lastEnd(log *replay.Log, policies []Policy) time.Duration {
	end := max(log.Jobs[len(log.Jobs)-1].Submitted, time.Minute)
	for _, policy := range policies {
		for _, outcome := range policy.Outcomes {
			for _, run := range outcome.Runs {
				end = max(end, run.To)
			}
		}
	}
	return end
}

// classOf numbers the classes of size: 1, 2, 3 to 4, 5 to 8 and so on.
func classOf(size int) int { return bits.Len(uint(size - 1)) }

func sizeTicks(log *replay.Log) (ticks gonum.ConstantTicks) {
	classes := map[int]bool{}
	for _, job := range log.Jobs {
		classes[classOf(job.Size)] = true
	}
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		most := 1 << class
		label := fmt.Sprint(most)
		if least := most/2 + 1; least < most {
			label = fmt.Sprintf("%d–%d", least, most)
		}
		ticks = append(ticks, gonum.Tick{Value: float64(class), Label: label})
	}
	return ticks
}

func waitsBySize(log *replay.Log, outcomes []replay.Outcome) (points plotter.XYs) {
	hours, jobs := map[int]float64{}, map[int]float64{}
	for i := range log.Jobs {
		if job := &log.Jobs[i]; outcomes[i].Finished {
			hours[classOf(job.Size)] += outcomes[i].Wait(job).Hours()
			jobs[classOf(job.Size)]++
		}
	}
	for _, class := range slices.Sorted(maps.Keys(jobs)) {
		points = append(points, plotter.XY{X: float64(class), Y: hours[class] / jobs[class]})
	}
	return points
}

// series is the mean of some amount in each step of time.
type series struct {
	step  time.Duration
	means [steps]float64
}

func (s *series) add(from, to time.Duration, amount int) {
	for from < to {
		step := from / s.step
		until := min(to, (step+1)*s.step)
		s.means[step] += float64(amount) * float64(until-from) / float64(s.step)
		from = until
	}
}

func (s *series) points(unit time.Duration, scale float64) plotter.XYs {
	points := make(plotter.XYs, steps)
	for i, mean := range s.means {
		points[i] = plotter.XY{X: (float64(i) + 0.5) * float64(s.step) / float64(unit), Y: mean * scale}
	}
	return points
}

// overTime returns the jobs that wait, and the units that jobs hold.
func overTime(log *replay.Log, outcomes []replay.Outcome, end time.Duration) (queued, held *series) {
	queued, held = &series{step: end/steps + 1}, &series{step: end/steps + 1}
	for i, job := range log.Jobs {
		since := job.Submitted
		for _, run := range outcomes[i].Runs {
			queued.add(since, run.From, 1)
			held.add(run.From, run.To, job.Size)
			since = run.To
		}
		if !outcomes[i].Finished {
			queued.add(since, end, 1)
		}
	}
	return queued, held
}
