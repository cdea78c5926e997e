package worker

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestNoUserHoldsEveryBinder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := bindSlots{shared: make(chan struct{}, 2), own: map[string]*ownSlot{}}
		for i, user := range []string{"ann", "ann", "ann", "ann", "bob"} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := slots.take(ctx, user)
			if cancel(); (err != nil) != (i == 3) {
				t.Errorf("bind %d, of %s: %v", i, user, err)
			}
		}
	})
}
