package reservation

import "slices"

// shelf is a set of bookings in order of name.
type shelf []*Booking

func (s shelf) with(k *Booking) shelf {
	if i, found := slices.BinarySearchFunc(s, k, byName); !found {
		return slices.Insert(s, i, k)
	}
	return s
}

func (s shelf) without(k *Booking) shelf {
	if i, found := slices.BinarySearchFunc(s, k, byName); found {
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

// collect fills the empty buffer with the bookings that pass keep, each once
// and in order of name.
func (ss shelves) collect(buffer []*Booking, keep func(*Booking) bool) []*Booking {
	for _, s := range ss {
		for _, k := range s {
			if keep(k) {
				buffer = append(buffer, k)
			}
		}
	}
	if len(ss) > 1 {
		slices.SortFunc(buffer, byName)
		buffer = slices.Compact(buffer)
	}
	return buffer
}
