package shell

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"flightgate/cmd/flightgate/internal/output"
)

const (
	progressInterval = 250 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

// progress redraws one line of a terminal while a statement runs. A quick
// statement shows nothing, and neither does a progress that was never started.
type progress struct {
	rows    atomic.Int64
	done    chan struct{}
	drawing sync.WaitGroup
}

func (p *progress) start(terminal io.Writer) {
	done := make(chan struct{})
	p.done = done
	p.drawing.Go(func() {
		began, erase := time.Now(), ""
		ticks := time.Tick(progressInterval)
		for {
			select {
			case <-ticks:
				erase = clearLine
				_, _ = io.WriteString(terminal, erase+progressLine(p.rows.Load(), time.Since(began)))
			case <-done:
				_, _ = io.WriteString(terminal, erase)
				return
			}
		}
	})
}

// stop erases the line. It may be called again.
func (p *progress) stop() {
	if p.done != nil {
		close(p.done)
		p.done = nil
		p.drawing.Wait()
	}
}

func progressLine(rows int64, elapsed time.Duration) string {
	seconds := elapsed.Seconds()
	if rows == 0 {
		return fmt.Sprintf("Running, %.1f s", seconds)
	}
	rate := int64(float64(rows) / seconds)
	return fmt.Sprintf("%s, %.1f s, %s/s", output.Count(rows, "row"), seconds, output.Count(rate, "row"))
}
