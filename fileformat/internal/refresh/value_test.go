package refresh

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestRefreshWaitsOnlyWhenStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, loads := NewBackground(), 0
		defer shared.Close()
		value := &Value[int]{Background: shared, Period: 2 * time.Second, Load: func(context.Context) (int, error) {
			time.Sleep(100 * time.Millisecond)
			loads++
			return loads, nil
		}}
		for _, step := range []struct {
			pause time.Duration
			want  string
		}{
			{0, "1 after 100ms"},
			{time.Second, "1 after 0s"},
			{time.Second, "1 after 0s"}, // starts a load
			{time.Second, "2 after 0s"},
			{time.Minute, "3 after 100ms"},
		} {
			time.Sleep(step.pause)
			asked := time.Now()
			n, err := value.Get(t.Context())
			if got := fmt.Sprint(n, " after ", time.Since(asked)); err != nil || got != step.want {
				t.Errorf("got %s, %v; want %s", got, err, step.want)
			}
		}
	})
}
