package planner

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/reservation"
)

// A Reservation's charge may fill the very min on which its owners would reclaim. They
// have that right all the same, but only for a plan in which they take the charge over.

// drawings is what a job's members ask of each Reservation.
type drawings map[*reservation.Info]model.Resources

func (d drawings) add(info *reservation.Info, pod *model.Pod) {
	if d[info] == nil {
		d[info] = model.Resources{}
	}
	d[info].Add(pod.Requests)
}

// rightAfter returns the right of a job that needs these pods, once they have drawn.
func (p *Planner) rightAfter(d drawings, job *Job, pods []*model.Pod, standing policy.Standing) quota.Right {
	if len(d) == 0 {
		return quota.NoRight
	}
	draws := make([]quota.Draw, 0, len(d))
	for info, asked := range d {
		draw := quota.Draw{StandIn: info.StandIn, Amount: model.Resources{}}
		for name, amount := range asked {
			draw.Amount[name] = min(amount, info.Gives(name))
		}
		draws = append(draws, draw)
	}
	defer p.ledger.Quotas.SupposeDrawn(draws)()
	return policy.ClaimantOf(&p.settings, p.ledger, job.pods, pods, standing).Right
}

// possibleDrawings has each pod draw on every Reservation of its quota that it may use.
func (p *Planner) possibleDrawings(job *Job) drawings {
	d := drawings{}
	for _, pod := range job.Least {
		if p.settings.Profiles[pod.Profile].Reservations && !pod.Reservations.Ignored {
			home := p.ledger.Quotas.HomeOf(pod)
			for _, info := range p.ledger.Usable(pod) {
				if p.ledger.Quotas.HomeOf(info.StandIn) == home {
					d.add(info, pod)
				}
			}
		}
	}
	return d
}

// rightAsOwner is the most that its Reservations could entitle a job to.
func (p *Planner) rightAsOwner(job *Job, standing policy.Standing) quota.Right {
	return p.rightAfter(p.possibleDrawings(job), job, job.Least, standing)
}

// rightByPlan leaves out a Reservation whose room stays held beside the member's, since
// the quota then holds both.
func (a *attempt) rightByPlan(planned *plan) quota.Right {
	p, d := a.planner, drawings{}
	var pods []*model.Pod
	for _, assigned := range planned.assignments {
		pods = append(pods, assigned.member.Pod)
		if payer := p.payerOf(assigned.Choice); payer != nil && (assigned.Reservation != nil || p.ledger.Stranded(payer)) {
			d.add(payer, assigned.member.Pod)
		}
	}
	return p.rightAfter(d, a.job, pods, a.contender.Standing)
}

// planAsOwner tries all nodes, and then only those of the job's Reservations, in case
// the cheapest victims were elsewhere.
func (a *attempt) planAsOwner(ctx context.Context, rules victimPolicy) *plan {
	rules.claimant.Right = rules.asOwner
	reserved := map[int]bool{}
	for info := range a.planner.possibleDrawings(a.job) {
		reserved[info.Slot] = true
	}
	all := a.planner.placer.Nodes()
	own := slices.DeleteFunc(slices.Clone(all), func(node *ledger.Node) bool { return !reserved[node.Slot] })
	for _, nodes := range [][]*ledger.Node{all, own} {
		best, _ := a.search(ctx, unrecorded, a.goal, rules, nodes)
		if best == nil {
			return nil
		}
		if best.evicts() && a.rightByPlan(best) >= rules.asOwner {
			return best
		}
	}
	return nil
}
