package config

import (
	"errors"
	"fmt"
	"time"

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

// readLimits reads the section "limits". A key that is left out stays zero.
func readLimits(top mapping) (read limits.Limits, err error) {
	section, err := top.section("limits")
	if err != nil {
		return read, err
	}
	known := options{}
	for key, set := range map[limits.Key]func(string) error{
		limits.SQLLength:         sizeLimit(&read.SQLLength, 64, 4<<20),
		limits.SQLDepth:          count(&read.SQLDepth, mostSQLDepth),
		limits.MessageSize:       sizeLimit(&read.MessageSize, 1<<10, 512<<20),
		limits.QueryTime:         timeLimit(&read.QueryTime),
		limits.QueueTime:         timeLimit(&read.QueueTime),
		limits.StreamIdle:        timeLimit(&read.StreamIdle),
		limits.SessionIdle:       timeLimit(&read.SessionIdle),
		limits.QueryMemory:       sizeLimit(&read.QueryMemory, leastMemory, mostBytes),
		limits.Memory:            sizeLimit(&read.Memory, 2*leastMemory, mostBytes),
		limits.QuerySpill:        sizeLimit(&read.QuerySpill, 1<<20, mostBytes),
		limits.Spill:             sizeLimit(&read.Spill, 1<<20, mostBytes),
		limits.ConcurrentQueries: count(&read.ConcurrentQueries, mostOfAnything),
		limits.QueuedQueries:     count(&read.QueuedQueries, mostOfAnything),
		limits.Follows:           count(&read.Follows, mostOfAnything),
		limits.Sessions:          count(&read.Sessions, mostOfAnything),
	} {
		known[string(key)] = set
	}
	if err := section.apply(known); err != nil {
		return read, err
	}
	exceeds := func(part, whole limits.Key) error {
		found, _ := section.find(string(part))
		return errorAt(found.key, fmt.Errorf("%s is larger than %s, which is for all queries together", part, whole))
	}
	switch full := read.WithDefaults(); {
	case full.QueryMemory > full.Memory:
		return read, exceeds(limits.QueryMemory, limits.Memory)
	case full.QuerySpill > full.Spill:
		return read, exceeds(limits.QuerySpill, limits.Spill)
	}
	return read, nil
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

func timeLimit(into *time.Duration) func(string) error {
	return func(value string) (err error) {
		if *into, err = time.ParseDuration(value); err != nil || *into <= 0 {
			return errors.New("must be a time above zero, such as 30s, 10m or 2h")
		}
		return nil
	}
}
