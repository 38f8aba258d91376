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
		profile, ours := a.config.Settings.Profiles[pod.Profile]
		if !ours || pod.Finished {
			continue
		}
		for plugin, ignored := range map[string]bool{
			"Coscheduling":     !profile.Gangs && pod.Gang.ID != "",
			"ElasticQuota":     !profile.Quotas && pod.Quota.Name != "",
			"Reservation":      !profile.Reservations && (pod.Kind == model.KindReservation || pod.Reservations.Required),
			"NodeNUMAResource": !profile.CPUs.Enabled && pod.CPUs.Pinned,
		} {
			if ignored {
				users[unused{plugin, pod.Profile}]++
			}
		}
	}
	var warnings []string
	for key, pods := range users {
		warnings = append(warnings, fmt.Sprintf("the plugin %s is not enabled in profile %s, although it is used by %s", key.plugin, key.profile, Count(pods, "pod")))
	}
	slices.Sort(warnings)
	return warnings
}
