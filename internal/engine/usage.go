package engine

import (
	"fmt"
	"strings"
)

// Allowance is what one executor may use, in bytes.
type Allowance struct{ Memory, Spill int64 }

// Usage is what an executor does use.
type Usage struct{ Memory, Spill int64 }

const usageSQL = "SELECT sum(memory_usage_bytes) || ' ' || sum(temporary_storage_bytes) FROM duckdb_memory()"

// aside runs a statement on a connection of its own, beside the query's.
func (e *Executor) aside(use func(*connection) error) error {
	conn, err := e.instance.connect()
	if err != nil {
		return err
	}
	defer conn.close()
	return use(conn)
}

// Usage asks a lent executor what it holds. Its queries may be running.
func (e *Executor) Usage() (usage Usage, err error) {
	err = e.aside(func(conn *connection) error {
		answer, err := conn.queryTexts(usageSQL)
		if err == nil {
			_, err = fmt.Sscan(strings.Join(answer, ""), &usage.Memory, &usage.Spill)
		}
		return err
	})
	return usage, err
}

// Resize changes a lent executor's memory limit, spilling what no longer fits.
// It fails, and changes nothing, if too much is in use right now.
func (e *Executor) Resize(memory int64) error {
	e.harmed.Store(true) // so that no other query inherits the limit
	return e.aside(func(conn *connection) error { return conn.exec(fmt.Sprintf("SET memory_limit = '%dB'", memory)) })
}

// Exhausted reports whether err is an executor's want of memory, or of space to spill to.
func Exhausted(err error) (memory, spill bool) {
	if err == nil || !strings.HasPrefix(err.Error(), "Out of Memory Error") {
		return false, false
	}
	spill = strings.Contains(err.Error(), "failed to offload")
	return !spill, spill
}
