package planner

// SetWorkLimit makes decisions give way after that much work.
func (p *Planner) SetWorkLimit(work int) { p.workLimit = work }
