package parallel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestMapKeepsTheOrder(t *testing.T) {
	for _, workers := range []int{0, 1, 8} {
		got, err := Map(t.Context(), workers, []int{1, 2, 3}, func(n int) (int, error) { return n * n, nil })
		if err != nil || !slices.Equal(got, []int{1, 4, 9}) {
			t.Errorf("%d workers: %v, %v", workers, got, err)
		}
	}
}

func TestTheEarliestFailureEndsTheWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		err := Each(t.Context(), 2, 100, func(i int) error {
			started.Add(1)
			time.Sleep(time.Duration(100-i) * time.Second)
			return fmt.Errorf("item %d", i)
		})
		if fmt.Sprint(err) != "item 0" || started.Load() != 2 {
			t.Errorf("%v, after %d items", err, started.Load())
		}
	})
}

func TestPanicsAndCancellationAreErrors(t *testing.T) {
	if err := Each(t.Context(), 2, 2, func(int) error { panic("broken") }); !strings.Contains(fmt.Sprint(err), "broken") {
		t.Errorf("a panic gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := Each(ctx, 1, 2, func(int) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("work left undone gave %v", err)
	}
}
