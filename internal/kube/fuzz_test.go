package kube

import (
	"strings"
	"testing"
)

func FuzzHolder(f *testing.F) {
	f.Add("berth-0_7f3a_berth-system")
	f.Add("host_uuid")
	f.Fuzz(func(t *testing.T, identity string) {
		holder := ParseHolder(identity)
		again := ParseHolder(holder.NewIdentity())
		if !strings.HasPrefix(identity, holder.Host) || again.Host != holder.Host || holder.Namespace != "" && again.Namespace != holder.Namespace {
			t.Errorf("read %+v, and from its own identity %+v", holder, again)
		}
	})
}
