package config

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"flightgate/internal/limits"
)

const (
	mostOfAnything = 1_000_000
	mostBytes      = 1 << 50
	// leastMemory is what DuckDB needs to run anything.
	leastMemory = 16 << 20
	// mostSQLDepth is as deep as DuckDB's stack is known to go.
	mostSQLDepth = 1000
)

// limits reads the section "limits". A key that is left out stays zero.
func (r *reader) limits(top mapping) (read limits.Limits) {
	section, known := r.section(top, "limits"), options{}
	for key, set := range map[limits.Key]func(string) error{
		limits.SQLLength:         sizeLimit(&read.SQLLength, 64, 4<<20),
		limits.SQLDepth:          count(&read.SQLDepth, mostSQLDepth),
		limits.MessageSize:       sizeLimit(&read.MessageSize, 1<<10, 512<<20),
		limits.QueryTime:         timeSpan(&read.QueryTime),
		limits.QueueTime:         timeSpan(&read.QueueTime),
		limits.StreamIdle:        timeSpan(&read.StreamIdle),
		limits.SessionIdle:       timeSpan(&read.SessionIdle),
		limits.QueryMemory:       sizeLimit(&read.QueryMemory, leastMemory, mostBytes),
		limits.Memory:            sizeLimit(&read.Memory, 2*leastMemory, mostBytes),
		limits.QuerySpill:        sizeLimit(&read.QuerySpill, 1<<20, mostBytes),
		limits.Spill:             sizeLimit(&read.Spill, 1<<20, mostBytes),
		limits.ConcurrentQueries: count(&read.ConcurrentQueries, mostOfAnything),
		limits.QueuedQueries:     count(&read.QueuedQueries, mostOfAnything),
		limits.Follows:           count(&read.Follows, mostOfAnything),
		limits.TransactionIdle:   timeSpan(&read.TransactionIdle),
		limits.Transactions:      count(&read.Transactions, mostOfAnything),
		limits.Sessions:          count(&read.Sessions, mostOfAnything),
	} {
		known[string(key)] = set
	}
	r.apply(section, known)
	exceeds := func(part, whole limits.Key) {
		r.fail(section.find(string(part)).key, "%s is larger than %s, which is for all queries together", part, whole)
	}
	switch full := read.WithDefaults(); {
	case full.QueryMemory > full.Memory:
		exceeds(limits.QueryMemory, limits.Memory)
	case full.QuerySpill > full.Spill:
		exceeds(limits.QuerySpill, limits.Spill)
	}
	return read
}

func sizeLimit(into *int64, least, most uint64) func(string) error {
	return func(value string) error {
		bytes, err := humanize.ParseBytes(value)
		if err != nil || bytes < least || bytes > most {
			return fmt.Errorf("must be a size from %s to %s, with a unit such as MiB or GiB", humanize.IBytes(least), humanize.IBytes(most))
		}
		*into = int64(bytes)
		return nil
	}
}
