// Package version says which release of Berth a program is.
package version

import (
	"cmp"
	"runtime/debug"
)

// stamp is for builds without version control, which set it with
// -ldflags "-X github.com/berth/berth/internal/version.stamp=v1.2.3".
var stamp string

// String returns the stamp, or else the version that the go command recorded:
// the one given to go install, or one made from the checkout's tag or commit.
func String() string {
	var recorded string
	if info, found := debug.ReadBuildInfo(); found {
		recorded = info.Main.Version
	}
	return cmp.Or(stamp, recorded, "(devel)")
}
