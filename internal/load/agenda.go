package load

// agenda is a [container/heap] of reports, the one that is due first on top.
type agenda []*report

func (a *agenda) Len() int { return len(*a) }

func (a *agenda) Less(i, j int) bool { return (*a)[i].due.Before((*a)[j].due) }

func (a *agenda) Swap(i, j int) {
	reports := *a
	reports[i], reports[j] = reports[j], reports[i]
	reports[i].position, reports[j].position = i, j
}

func (a *agenda) Push(item any) {
	r := item.(*report)
	r.position = len(*a)
	*a = append(*a, r)
}

func (a *agenda) Pop() any {
	last := len(*a) - 1
	r := (*a)[last]
	(*a)[last] = nil
	*a = (*a)[:last]
	return r
}
