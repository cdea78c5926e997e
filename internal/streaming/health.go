package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"flightgate/internal/state"
	"flightgate/pushdown"
)

// failure is why a stream cannot go on. The zero value is none.
type failure struct {
	Error string    `json:"error"`
	Since time.Time `json:"since"`
}

// condition is the one entry of the health log.
type condition struct {
	// Source lasts until the source answers, and Batch until a batch gets through.
	Source failure `json:"source,omitzero"`
	Batch  failure `json:"batch,omitzero"`
	// Skipped counts the files or records that were passed over.
	Skipped  int64  `json:"skipped,omitempty"`
	LastLoss string `json:"lastLoss,omitempty"`
	// Counted has the ranges of Skipped that a batch which is read again may report again.
	Counted map[string][][2]int64 `json:"counted,omitempty"`
}

func loadCondition(dir *state.StreamDir) (condition, error) {
	if !dir.Log(healthLog).Exists() { // until something has gone wrong
		return condition{}, nil
	}
	entries, err := read[condition](dir.Log(healthLog), healthLog)
	if err != nil {
		return condition{}, err
	}
	return entries[0], nil
}

func (c *condition) describe(status *Status) {
	status.Skipped, status.LastError = c.Skipped, cmp.Or(c.Source.Error, c.Batch.Error, c.LastLoss)
	for _, each := range []failure{c.Source, c.Batch} {
		if each.Error != "" && (status.FailingSince.IsZero() || each.Since.Before(status.FailingSince)) {
			status.State, status.FailingSince = "failing", each.Since
		}
	}
}

// count adds the items of a loss that no earlier one had, and returns how many.
func (c *condition) count(loss pushdown.Loss) (added int64) {
	whole, added := [2]int64{loss.From, loss.To}, loss.To-loss.From
	apart := slices.DeleteFunc(c.Counted[loss.Of], func(known [2]int64) bool {
		touches := known[0] <= loss.To && loss.From <= known[1]
		if touches {
			added -= min(known[1], loss.To) - max(known[0], loss.From)
			whole = [2]int64{min(whole[0], known[0]), max(whole[1], known[1])}
		}
		return touches
	})
	if c.Counted == nil {
		c.Counted = map[string][][2]int64{}
	}
	c.Counted[loss.Of], c.Skipped = append(apart, whole), c.Skipped+added
	return added
}

// health keeps a stream's condition across restarts. It is safe for concurrent use.
type health struct {
	mu sync.Mutex
	condition
	// log is nil once the stream has ended, as its folder may be another's by then.
	log     *state.Log
	unsaved bool
}

// change applies an edit that reports whether it changed anything.
func (h *health) change(edit func() bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.unsaved = edit() || h.unsaved; !h.unsaved || h.log == nil {
		return nil
	}
	err := replace(h.log, h.condition)
	h.unsaved = err != nil
	return err
}

// set makes one of the condition's failures err, which may be nil.
func (h *health) set(which *failure, err error) {
	_ = h.change(func() bool { // it still shows, and the next change saves it
		before := *which
		if err == nil {
			*which = failure{}
		} else if which.Error = err.Error(); before.Error == "" {
			which.Since = time.Now().UTC()
		}
		return which.Error != before.Error
	})
}

// lose implements [pushdown.StreamOptions.OnLoss].
func (h *health) lose(losses []pushdown.Loss) error {
	return h.change(func() (changed bool) {
		for _, loss := range losses {
			if loss.From == loss.To && !strings.HasSuffix(h.LastLoss, loss.Reason) || loss.From < loss.To && h.count(loss) > 0 {
				h.LastLoss, changed = fmt.Sprintf("went on at %s, as on_data_loss allows: %s", time.Now().UTC().Format(time.RFC3339), loss.Reason), true
			}
		}
		return changed
	})
}

// settle is for when no batch is open, so that no loss can be reported again.
func (h *health) settle() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Counted = nil
}

func (h *health) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.log = nil
}

func (h *health) describe(status *Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.condition.describe(status)
}

// misuse is a client's mistake, which says nothing about the stream's health.
type misuse struct{ error }

func (m misuse) Unwrap() error { return m.error }

func misused(code pushdown.Code, format string, args ...any) error {
	return misuse{pushdown.Errorf(code, format, args...)}
}

// sourceFault is a failure to look for new rows, rather than to deliver them.
type sourceFault struct{ error }

func (f sourceFault) Unwrap() error { return f.error }

func ofSource(err error) error {
	if err == nil {
		return nil
	}
	return sourceFault{err}
}

// note remembers a failure for SHOW STREAMS, unless it is the caller's own or a shutdown's.
func (s *stream) note(err error) error {
	switch code := pushdown.CodeOf(err); {
	case err == nil, code == pushdown.Canceled, code == pushdown.DeadlineExceeded, errors.As(err, new(misuse)), s.manager.alive.Err() != nil:
	case errors.As(err, new(sourceFault)), code == pushdown.Unavailable && s.definition.Into == nil:
		s.health.set(&s.health.Source, err)
	default:
		s.health.set(&s.health.Batch, err)
	}
	return err
}
