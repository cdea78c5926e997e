package state

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

func TestOneOfManySwapsWins(t *testing.T) {
	register := At(t.TempDir()).Transactions()
	var wins atomic.Int64
	var all sync.WaitGroup
	for i := range byte(32) {
		all.Go(func() {
			if swapped, err := register.Swap("name", RegisterValue{}, RegisterValue{i + 1}, false); err != nil {
				t.Error(err)
			} else if swapped {
				wins.Add(1)
			}
		})
	}
	if all.Wait(); wins.Load() != 1 {
		t.Errorf("%d swaps won", wins.Load())
	}
}

func TestFullPageForgetsTheOldestThatIsNotLive(t *testing.T) {
	const slots = pageBytes / slotBytes
	var names []string // all of one page
	for i := 0; len(names) < slots+1; i++ {
		if sum := sha256.Sum256([]byte(strconv.Itoa(i))); binary.BigEndian.Uint32(sum[worthAt:])%registerPages == 0 {
			names = append(names, strconv.Itoa(i))
		}
	}
	register := At(t.TempDir()).Transactions()
	for i, name := range names {
		if swapped, err := register.Swap(name, RegisterValue{}, RegisterValue{byte(i + 1)}, i == 0); !swapped || err != nil {
			t.Fatal(swapped, err)
		}
	}
	for i, name := range names {
		want := RegisterValue{byte(i + 1)}
		if i == 1 {
			want = RegisterValue{}
		}
		if got, err := register.Get(name); got != want || err != nil {
			t.Errorf("value %d: got %d, %v", i, got[0], err)
		}
	}
}
