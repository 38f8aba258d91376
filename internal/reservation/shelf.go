package reservation

import "slices"

// shelf is a set of Reservations in order of name.
type shelf []*Info

func (s shelf) with(info *Info) shelf {
	if i, found := slices.BinarySearchFunc(s, info, byName); !found {
		return slices.Insert(s, i, info)
	}
	return s
}

func (s shelf) without(info *Info) shelf {
	if i, found := slices.BinarySearchFunc(s, info, byName); found {
		return slices.Delete(s, i, i+1)
	}
	return s
}

// shelves stands for the union of its members, which may overlap.
type shelves []shelf

func (ss shelves) size() int {
	size := 0
	for _, s := range ss {
		size += len(s)
	}
	return size
}

// collect fills the empty buffer with the Reservations that pass keep, each once
// and in order of name.
func (ss shelves) collect(buffer []*Info, keep func(*Info) bool) []*Info {
	for _, s := range ss {
		for _, info := range s {
			if keep(info) {
				buffer = append(buffer, info)
			}
		}
	}
	if len(ss) > 1 {
		slices.SortFunc(buffer, byName)
		buffer = slices.Compact(buffer)
	}
	return buffer
}
