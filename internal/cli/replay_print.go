package cli

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/replay"
)

// Comparison is the result of berth replay.
type Comparison struct {
	Jobs  int `json:"jobs"`
	Nodes int `json:"nodes"`
	// Capacity is how much of Resource the nodes offer to the jobs.
	Resource corev1.ResourceName `json:"resource"`
	Capacity int                 `json:"capacity"`
	// PodSize is the most that one pod asks for. A larger job is a gang.
	PodSize  int             `json:"podSize"`
	Policies []PolicyFigures `json:"policies"`
}

// PolicyFigures is how the jobs fared under one configuration or baseline.
type PolicyFigures struct {
	Name     string `json:"name"`
	Baseline bool   `json:"baseline"`
	replay.Figures
}

// compare warns in basis of the jobs that never finished.
func compare(log *replay.Log, cluster *replay.Cluster, policies []*policyRun, basis *Basis) *Comparison {
	result := &Comparison{Jobs: len(log.Jobs), Nodes: len(cluster.Free), Resource: cluster.Resource, Capacity: cluster.Capacity(), PodSize: cluster.PodSize}
	for _, c := range policies {
		figures := replay.Measure(log, cluster, c.outcomes)
		result.Policies = append(result.Policies, PolicyFigures{Name: c.name, Baseline: c.scheduler == nil, Figures: figures})
		if first := slices.IndexFunc(c.outcomes, func(o replay.Outcome) bool { return !o.Finished }); first >= 0 {
			basis.Warnings = append(basis.Warnings, fmt.Sprintf("%s: %d job(s) never finished, and are not in its waits. The first, job %s: %s",
				c.name, figures.Unfinished, log.Jobs[first].ID, c.outcomes[first].Reason))
		}
	}
	return result
}

func (r *replayOptions) report(result *Comparison, basis Basis) error {
	warnings := newPage(r.streams.Err)
	printWarnings(warnings, basis.Warnings)
	if err := warnings.flush(); err != nil {
		return err
	}
	if r.output != asText {
		return encode(r.streams.Out, r.output, Report[Comparison]{Kind: "Replay", Basis: basis, Result: result})
	}
	out := newPage(r.streams.Out)
	printComparison(out, result)
	return out.flush()
}

func printComparison(p *page, c *Comparison) {
	p.linef(0, "%d jobs on %d nodes with %d %s, in pods of at most %d.", c.Jobs, c.Nodes, c.Capacity, c.Resource, c.PodSize)
	p.line(0)
	var rows, byQuota [][]span
	for _, policy := range c.Policies {
		title := plain(policy.Name)
		if policy.Unfinished > 0 {
			title = styled(yellow, fmt.Sprintf("%s (%d unfinished)", policy.Name, policy.Unfinished))
		}
		rows = append(rows, []span{
			title, plain(fmt.Sprintf("%.1f", policy.Slowdown)), waited(policy.MeanWait), waited(policy.LongestWait), waited(policy.LargeMeanWait),
			plain(fmt.Sprintf("%.1f%%", 100*policy.Use)), plain(strconv.Itoa(policy.Evictions)),
		})
		name := policy.Name
		for _, q := range policy.Quotas {
			byQuota, name = append(byQuota, []span{plain(name), plain(q.Name), plain(strconv.Itoa(q.Jobs)), waited(q.MeanWait), waited(q.LongestWait)}), ""
		}
	}
	p.table(0, []string{"POLICY", "SLOWDOWN", "MEAN WAIT", "LONGEST WAIT", "LARGE JOBS' WAIT", "USE", "EVICTIONS"}, rows)
	if len(byQuota) > 0 {
		p.line(0)
		p.table(0, []string{"POLICY", "TEAM", "JOBS", "MEAN WAIT", "LONGEST WAIT"}, byQuota)
	}
}

func waited(wait replay.Seconds) span {
	switch {
	case wait.Hours() >= 1:
		return plain(fmt.Sprintf("%.1f h", wait.Hours()))
	case wait >= 60:
		return plain(fmt.Sprintf("%.0f min", wait/60))
	}
	return plain(fmt.Sprintf("%.0f s", wait))
}
