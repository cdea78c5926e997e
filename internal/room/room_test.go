package room

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"flightgate/internal/limits"
)

const part = 96 << 20

type lent struct {
	*Share
	end          func()
	memory, disk atomic.Int64
}

func newPool(dir string) *Pool {
	return NewPool(limits.NewLive(limits.Limits{Memory: memoryParts * part, QueryTime: time.Second, QueueTime: time.Minute}), dir)
}

func lend(ctx context.Context, p *Pool) *lent {
	l := &lent{}
	ctx, l.end = p.Lend(ctx, Account{&l.memory, func(bytes int64) error { l.disk.Add(bytes); return nil }})
	l.Share = Of(ctx)
	return l
}

func (l *lent) fill() int64 {
	for l.Take(1 << 20) {
		continue
	}
	return l.memory.Load() >> 20
}

func start(t *testing.T, jobs *Jobs, bytes int64) func() {
	t.Helper()
	done, err := jobs.Start(bytes)
	if err != nil {
		t.Fatal(err)
	}
	return done
}

func TestStalledSharesLeaveRoomForTheNext(t *testing.T) {
	p := newPool("")
	var stalled []*lent
	for _, want := range []int64{64, 21, 7, 4, 4} {
		if stalled = append(stalled, lend(t.Context(), p)); stalled[len(stalled)-1].fill() != want {
			t.Fatalf("share %d got %d MiB, want %d", len(stalled), stalled[len(stalled)-1].fill(), want)
		}
	}
	if spare := stalled[0].Spare(); spare >= 0 {
		t.Errorf("the largest is not asked to give any back: %d", spare)
	}
	for _, each := range stalled {
		each.end()
		each.Add(-1 << 20) // as a reader that outlives its statement does
	}
	if got := lend(t.Context(), p).fill(); got != 64 || stalled[0].memory.Load() != 0 {
		t.Errorf("after they end, a share gets %d MiB, and the first counts %d bytes", got, stalled[0].memory.Load())
	}
}

func TestJobsWaitInOrderButNeverForThemselves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool("")
		first := lend(t.Context(), p)
		own := first.NewJobs()
		done := start(t, own, 2*part)
		started := make(chan string, 3)
		for _, next := range []struct {
			name string
			jobs *Jobs
		}{{"second", lend(t.Context(), p).NewJobs()}, {"own", own}, {"third", lend(t.Context(), p).NewJobs()}} {
			go func() {
				defer start(t, next.jobs, part)()
				started <- next.name
				time.Sleep(time.Second)
			}()
			synctest.Wait()
		}
		start(t, first.NewJobs(), part)()                      // from within its job
		start(t, lend(t.Context(), p).NewJobs(), leastBytes)() // a small write
		if synctest.Wait(); len(started) > 0 || first.memory.Load() != part {
			t.Errorf("%d jobs started without room; the first counts %d bytes", len(started), first.memory.Load())
		}
		done()
		if order := <-started + " " + <-started + " " + <-started; order != "second third own" {
			t.Errorf("they started as %s", order)
		}
		time.Sleep(time.Minute)
	})
}

func TestAWaitIsQueueTimeAndNotQueryTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool("")
		tracker := limits.NewTracker(p.limits, func(limits.Summary) {})
		write := func(wait time.Duration) error {
			time.AfterFunc(wait, start(t, lend(t.Context(), p).NewJobs(), part))
			defer time.Sleep(wait)
			return tracker.Start(t.Context(), limits.Statement{}, nil, func(ctx context.Context, _ *limits.Call) error {
				done, err := lend(ctx, p).NewJobs().Start(part)
				if err == nil {
					time.Sleep(time.Second / 2)
					done()
				}
				return errors.Join(err, ctx.Err())
			})
		}
		if key, _ := limits.KeyOf(write(2 * time.Minute)); key != limits.QueueTime {
			t.Errorf("a long wait ended with the limit %q", key)
		}
		if err := write(59 * time.Second); err != nil {
			t.Error(err)
		}
	})
}

func TestStreamsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPool(""), time.Now()
		for range 24 {
			leave, err := p.AdmitBatch(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(time.Second, func() { leave(); leave() })
		}
		if took := time.Since(began); took != 7*time.Second {
			t.Errorf("with room for three, the last of 24 started after %s", took)
		}
		time.Sleep(time.Second)
	})
}

func TestAWriteWaitsOnlyAWhileToSpill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPool(""), time.Now()
		await := func(want time.Duration) *lent {
			share := lend(t.Context(), p)
			if share.AwaitSpill(); time.Since(began) != want {
				t.Errorf("a write went on after %s, want %s", time.Since(began), want)
			}
			return share
		}
		await(0) // which stalls
		time.AfterFunc(time.Second, await(0).end)
		await(time.Second)
		await(time.Second + maxPatience)
	})
}

func TestAFileGivesBackWhatItTookAndReusesItsRoom(t *testing.T) {
	dir := t.TempDir()
	source := make([]byte, 3*blockBytes)
	for i := range source {
		source[i] = byte(i % 251)
	}
	rapid.Check(t, func(t *rapid.T) {
		share := lend(context.Background(), newPool(dir))
		taken := int64(rapid.SampledFrom([]int{0, 64<<20 - 2*blockBytes, part}).Draw(t, "taken"))
		share.Add(taken)
		file := rapid.SampledFrom([]func() *File{share.NewFile, share.NewBuffer}).Draw(t, "kind")()
		var pending [][]byte
		var offset, most int64
		for _, size := range rapid.SliceOfN(rapid.IntRange(1, 2*blockBytes), 8, 8).Draw(t, "sizes") {
			pending = append(pending, source[size%251:][:size])
			if _, err := file.Write(pending[len(pending)-1]); err != nil {
				t.Fatal(err)
			}
			for most = max(most, file.Size()-offset); len(pending) > 0 && rapid.Bool().Draw(t, "reads"); pending = pending[1:] {
				got, err := io.ReadAll(io.NewSectionReader(file, offset, int64(len(pending[0]))))
				if err != nil || !bytes.Equal(got, pending[0]) {
					t.Fatalf("the bytes at %d differ: %v", offset, err)
				}
				file.Free(offset, int64(len(got)))
				offset += int64(len(got))
			}
		}
		if names, _ := os.ReadDir(dir); share.disk.Load() > most+2*blockBytes || len(names) > 0 {
			t.Fatalf("%d bytes at once took %d of the disk, and a crash would leave %v", most, share.disk.Load(), names)
		}
		if taken == part && share.memory.Load() > taken+blockBytes {
			t.Fatalf("it took %d bytes of memory that is short", share.memory.Load()-taken)
		}
		if file.Close(); share.disk.Load() != 0 || share.memory.Load() != taken {
			t.Fatalf("%d bytes of disk and %d of memory are left", share.disk.Load(), share.memory.Load()-taken)
		}
	})
}
