package kafka

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSharesAreFairAndUseTheRation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		backlogs := rapid.SliceOfN(rapid.Int64Range(0, 40), 1, 8).Draw(t, "backlogs")
		rows := rapid.Int64Range(1, 200).Draw(t, "rows")
		shares := share(rows, backlogs, rapid.Uint64Max(100).Draw(t, "turn"))
		var given, waiting int64
		for i, each := range shares {
			given, waiting = given+each, waiting+backlogs[i]
			if each > backlogs[i] || each < backlogs[i] && each < slices.Max(shares)-1 {
				t.Fatalf("the shares are %v", shares)
			}
		}
		if given != min(rows, waiting) {
			t.Fatalf("%d rows were given", given)
		}
	})
}

func TestOneRowGoesToEachInTurn(t *testing.T) {
	for turn := range 3 {
		if shares := share(1, []int64{900, 1, 5}, uint64(turn)); shares[turn] != 1 {
			t.Errorf("turn %d gave %v", turn, shares)
		}
	}
}
