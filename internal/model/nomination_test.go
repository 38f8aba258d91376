package model

import (
	"fmt"
	"testing"
)

func TestOnlyBerthsOwnWordsTellOfAHold(t *testing.T) {
	const note = RoomHeld + " on node gpu-1.example as running pods end."
	for message, want := range map[string]string{
		"No room.": "",
		`Gang "g" has no room. ` + note + ` In pool "b" it has none.`: "gpu-1.example",
		fmt.Sprintf("No Reservation is named %q.", note):              "",
		fmt.Sprintf("No Reservation is named %q.", `" `+note):         "",
	} {
		if got := HeldNodeIn(message); got != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}
