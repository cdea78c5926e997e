package cache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTheBoundHoldsAndTheNewestStays(t *testing.T) {
	c := New[int, int](4 * EntryBytes)
	for i := range 1000 {
		c.Put(i, i, int64(i%2)<<20)
		if got, ok := c.Get(i); !ok || got != i {
			t.Fatalf("the newest value, %d, reads as %d, %t", i, got, ok)
		}
		if held := c.Values(); len(held) > 5 {
			t.Fatalf("holds %v", held)
		}
	}
	if _, ok := c.Get(997); ok {
		t.Error("a value larger than the cache outlived the next Put")
	}
	if !c.Remove(999) || c.Remove(999) {
		t.Error("Remove must find a key once")
	}
	if first, second := c.GetOrPut(-1, func() int { return 1 }), c.GetOrPut(-1, func() int { return 2 }); first != 1 || second != 1 {
		t.Errorf("GetOrPut gave %d, then %d", first, second)
	}
}

func TestLoadsAreSharedButCancellationIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New[string, int](1 << 20)
		stopped := errors.New("stopped")
		ctx, cancel := context.WithCancelCause(t.Context())
		var callers sync.WaitGroup
		callers.Go(func() {
			_, err := c.Load(ctx, "key", func() (int, int64, error) { <-ctx.Done(); return 0, 0, ctx.Err() })
			if !errors.Is(err, stopped) {
				t.Errorf("the cancelled caller got %v", err)
			}
		})
		synctest.Wait()
		var loads atomic.Int32
		for range 3 {
			callers.Go(func() {
				if got, err := c.Load(t.Context(), "key", func() (int, int64, error) { loads.Add(1); return 7, 0, nil }); got != 7 || err != nil {
					t.Errorf("a waiting caller got %d, %v", got, err)
				}
			})
		}
		synctest.Wait()
		cancel(stopped)
		callers.Wait()
		if loads.Load() != 1 {
			t.Errorf("%d loads", loads.Load())
		}
	})
}

func TestAllCachesShareOneTotal(t *testing.T) {
	const limit, valueBytes = 1 << 20, 1 << 10
	SetTotal(limit)
	defer SetTotal(0)
	small := New[int, int64](limit)
	small.Put(0, 0, 0)
	small.Put(1, 0, 0)
	var caches []*Cache[int, int64]
	held := func() (bytes int64) {
		for _, c := range caches {
			for _, size := range c.Values() {
				bytes += size + EntryBytes
			}
		}
		return bytes
	}
	for range 10 {
		c := New[int, int64](limit)
		caches = append(caches, c)
		for key := range 1000 {
			if _, err := c.Load(t.Context(), key, func() (int64, int64, error) { return valueBytes, valueBytes, nil }); err != nil {
				t.Fatal(err)
			}
		}
		if bytes := held(); bytes > limit || bytes < limit*3/4 {
			t.Fatalf("%d caches hold %d bytes", len(caches), bytes)
		}
	}
	for _, c := range caches {
		c.Put(-1, 2*limit, 2*limit)
		if _, ok := c.Get(-1); !ok || held() > 3*limit {
			t.Fatalf("the last value larger than the total is kept: %t; the caches hold %d bytes", ok, held())
		}
	}
	if len(small.Values()) != 2 {
		t.Error("a small cache lost to the large ones")
	}
}
