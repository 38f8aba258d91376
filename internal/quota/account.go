package quota

import corev1 "k8s.io/api/core/v1"

// account is one resource of one quota, or of the supply at the top of a tree.
type account struct {
	resource corev1.ResourceName
	node     *node
	tree     *tree
	// parent belongs to the nearest ancestor that counts the resource. It is
	// nil at the top, and where a fault cuts the path.
	parent *account
	// supply is set at the top of a tree.
	supply *supply

	min, max, weight int64
	hasMin, lends    bool
	// listedWeight is the weight before fair share, and pastUse the ratio that lowers it.
	listedWeight int64
	pastUse      float64
	// unit is what one of the resource comes to here. Shares are made of whole ones.
	unit int64
	// capOnly is set for a max of pods without a min. Nothing is borrowed under it.
	capOnly bool
	// builtIn accounts take what they use off the supply and do not compete for it.
	builtIn bool

	// ownDemand and ownUsed leave descendants out. The other sums include them.
	ownDemand, ownUsed             wide
	used                           wide
	protectedDemand, protectedUsed wide
	columns                        [columns]wide
	// ownSubmitted is what turns ownDemand into all pods and no Reservation.
	ownSubmitted wide

	stake stake
	// stakes and mins sum up the children, which are ordered by name.
	stakes   stakes
	mins     wide
	children []*account

	// withholds says that it keeps its min from others, or that a descendant does.
	// withholders are the children that do.
	withholds   bool
	withholders []*account

	// divided says that each child is allotted its part of dividedAmount. That is out of date
	// while changedChildren is not zero.
	divided         bool
	dividedAmount   int64
	changedChildren int
	// allotted is its share in the last division, when its stake was sharedFor.
	allotted  int64
	sharedFor stake
	// assured is a lower bound of the share, valid at the tree's revision assuredAt.
	assured   int64
	assuredAt uint64

	// redivided is set by a division, until its changes are noted. The others are as last noted.
	redivided, notedContended bool
	notedShare                int64

	published figures
}

// supply is what a tree has to share of one resource.
type supply struct {
	total       wide
	builtInUsed wide
	// offered is false while no node reports the resource.
	offered bool
	// allOfNodes says that the total is no less than the nodes have that the tree may use.
	allOfNodes bool
}

// stake is all that an account's siblings need to know of it.
type stake struct {
	// demand is the request, capped by max.
	demand int64
	// base is the part of demand that is guaranteed, before any scaling.
	base int64
	// borrowWeight is the weight while demand exceeds base, and otherwise zero.
	borrowWeight int64
	// guaranteed is zero unless usage is guaranteed.
	guaranteed int64
}

type stakes struct{ demand, base, borrowWeight, guaranteed wide }

func (s *stakes) replace(from, to stake) {
	s.demand = s.demand.plus(widen(to.demand - from.demand))
	s.base = s.base.plus(widen(to.base - from.base))
	s.borrowWeight = s.borrowWeight.plus(widen(to.borrowWeight - from.borrowWeight))
	s.guaranteed = s.guaranteed.plus(widen(to.guaranteed - from.guaranteed))
}

// post records a change in the demand and use of the quota's own pods.
func (a *account) post(demand, used wide, protected bool) {
	a.tree.revision++
	a.ownDemand, a.ownUsed = a.ownDemand.plus(demand), a.ownUsed.plus(used)
	if a.builtIn && a.parent != nil {
		a.parent.supply.builtInUsed = a.parent.supply.builtInUsed.plus(used)
	}
	restake := demand != wide{} || a.tree.settings.GuaranteeUsage
	for ; a != nil; a = a.parent {
		a.used = a.used.plus(used)
		a.noteMoved()
		if protected {
			a.protectedDemand, a.protectedUsed = a.protectedDemand.plus(demand), a.protectedUsed.plus(used)
		}
		restake = restake && a.restake()
	}
}

// restake brings the stake up to date, and reports whether the parent's sums moved.
func (a *account) restake() bool {
	from, to := a.stake, stake{demand: min(a.request(), a.max)}
	if a.tree.settings.GuaranteeUsage {
		to.guaranteed = max(a.allocated(), a.min)
	}
	if to.base = min(to.demand, max(a.min, to.guaranteed)); to.demand > to.base {
		to.borrowWeight = a.weight
	}
	a.stake = to
	if to == from || a.parent == nil || a.builtIn {
		return false
	}
	a.parent.stakes.replace(from, to)
	if a.changesDivision(from) {
		a.parent.changedChildren--
	}
	if a.changesDivision(to) {
		a.parent.changedChildren++
	}
	return true
}

// changesDivision reports whether the last division could have ended differently with
// that stake. So changes that cancel out, as when a pod is replaced, cost no new one.
func (a *account) changesDivision(s stake) bool {
	was := a.sharedFor
	// How much more an unsatisfied quota wants makes no difference to any share.
	return s.base != was.base || s.demand != was.demand && a.allotted >= min(s.demand, was.demand)
}

func (a *account) childRequest() int64 { return a.ownDemand.plus(a.stakes.demand).clamped() }

func (a *account) request() int64 {
	if a.lends {
		return a.childRequest()
	}
	return max(a.childRequest(), a.min)
}

func (a *account) allocated() int64 { return a.ownUsed.plus(a.stakes.guaranteed).clamped() }

// within reports whether a is ancestor or one of its descendants.
func (a *account) within(ancestor *account) bool {
	for ; a != nil; a = a.parent {
		if a == ancestor {
			return true
		}
	}
	return false
}
