package device

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/model"
)

func TestWorthRisesFromNothingToOneCardForAnyMix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var pods bySize
		for size, count := range rapid.MapOfN(rapid.IntRange(1, model.WholeCard), rapid.IntRange(1, 1e7), 1, 60).Draw(t, "pods") {
			pods[size] = float64(count)
		}
		worth := worthOfRoom(&pods)
		if worth[0] != 0 || worth[model.WholeCard] != 1 {
			t.Fatalf("no room is worth %v, and a card %v", worth[0], worth[model.WholeCard])
		}
		for room := range model.WholeCard {
			if rises := worth[room] <= worth[room+1]; !rises {
				t.Fatalf("%d%% is worth %v, and one more %v", room, worth[room], worth[room+1])
			}
		}
	})
}
