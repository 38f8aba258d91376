package writer

import "testing"

func FuzzNodeLock(f *testing.F) {
	f.Add("2030-01-01T00:00:00Z,team,pod")
	f.Add("2030-01-01T02:00:00.5+02:00,team,a.b")
	f.Fuzz(func(t *testing.T, value string) {
		lock := parseNodeLock(value)
		if again := parseNodeLock(lock.String()); again.pod != lock.pod || lock.taken.UTC().Year() > 0 && lock.taken.UTC().Year() < 10000 && again.taken.Unix() != lock.taken.Unix() {
			t.Errorf("read %v, and from its own print %v", lock, again)
		}
	})
}
