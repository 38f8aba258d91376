package status

import "github.com/berth/berth/internal/model"

type memberCount struct{ all, ours, waiting int }

// SetPodGroup follows a new or updated PodGroup.
func (k *Keeper) SetPodGroup(group *model.PodGroup) {
	k.Writer.Forget(group.UID)
	k.podGroups.Insert(group.ID)
	k.Warn(group.Ref, group.Faults)
	k.syncPodGroupSoon(group.ID)
}

// RemovePodGroup undoes [Keeper.SetPodGroup].
func (k *Keeper) RemovePodGroup(group *model.PodGroup) {
	k.podGroups.Delete(group.ID)
	k.timers.Stop(timer{syncPodGroup, string(group.ID)})
	k.ForgetWarnings(group.UID)
	k.Writer.Forget(group.UID)
}

// MemberChanged counts a pod in its gang. before is nil for a new pod, and after for a deleted one.
func (k *Keeper) MemberChanged(before, after *model.Pod) {
	k.countMember(before, -1)
	k.countMember(after, +1)
}

func (k *Keeper) countMember(pod *model.Pod, delta int) {
	if pod == nil || pod.Gang.ID == "" {
		return
	}
	count := k.gangMembers[pod.Gang.ID]
	count.all += delta
	if pod.Pending() {
		count.waiting += delta
	}
	if k.Owns(pod) {
		count.ours += delta
	}
	if k.gangMembers[pod.Gang.ID] = count; count.all == 0 {
		delete(k.gangMembers, pod.Gang.ID)
	}
}

// WaitingIn is how many of a gang's members have no node.
func (k *Keeper) WaitingIn(id model.GangID) int { return k.gangMembers[id].waiting }

// foreign is true of a gang whose members are all another scheduler's.
func (k *Keeper) foreign(id model.GangID) bool {
	count := k.gangMembers[id]
	return count.all > 0 && count.ours == 0
}

// GangChanged lets a gang's warnings and its PodGroup's status follow the registry.
func (k *Keeper) GangChanged(id model.GangID) {
	if k.foreign(id) {
		return
	}
	ref, faults := k.Gangs.Faults(id)
	k.warn(warningKey{uid: ref.UID, ofGang: true}, ref, faults)
	k.syncPodGroupSoon(id)
}

func (k *Keeper) syncPodGroupSoon(id model.GangID) {
	if k.podGroups.Has(id) {
		k.timers.Set(timer{syncPodGroup, string(id)}, k.Clock.Now().Add(SettleTime))
	}
}

func (k *Keeper) syncPodGroup(id model.GangID) {
	if group, status, differs := k.Gangs.Status(id, k.Clock.Now()); differs && !k.foreign(id) {
		k.Writer.SetPodGroupStatus(group, status)
	}
}
