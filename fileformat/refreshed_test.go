package fileformat

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestRefreshWaitsOnlyWhenStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, loads := newBackground(), 0
		defer shared.close()
		value := newRefreshed(shared, 2*time.Second, func(context.Context) (int, error) {
			time.Sleep(100 * time.Millisecond)
			loads++
			return loads, nil
		})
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
			n, err := value.get(t.Context())
			if got := fmt.Sprint(n, " after ", time.Since(asked)); err != nil || got != step.want {
				t.Errorf("got %s, %v; want %s", got, err, step.want)
			}
		}
	})
}
