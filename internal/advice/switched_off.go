package advice

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/model"
)

// SwitchedOff names each feature that pods use and their profile leaves out. Answers
// ignore it just as the scheduler would.
func (a *Advisor) SwitchedOff() []string {
	type unused struct{ plugin, profile string }
	users := map[unused]int{}
	for _, pod := range a.members {
		if pod.Finished {
			continue
		}
		for _, key := range a.config.Settings.IgnoredKeys(pod) {
			users[unused{key.Plugin, pod.Profile}]++
		}
	}
	var warnings []string
	for key, pods := range users {
		warnings = append(warnings, fmt.Sprintf("the plugin %s is not enabled in profile %s, although it is used by %s", key.plugin, key.profile, model.Count(pods, "pod")))
	}
	slices.Sort(warnings)
	return warnings
}
