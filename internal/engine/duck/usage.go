package duck

import (
	"fmt"
	"strings"

	"flightgate/internal/engine"
)

const usageSQL = "SELECT sum(memory_usage_bytes) || ' ' || sum(temporary_storage_bytes) FROM duckdb_memory()"

// aside runs a statement on a connection of its own, beside the query's.
func (e *executor) aside(use func(*connection) error) error {
	conn, err := e.instance.connect()
	if err != nil {
		return err
	}
	defer conn.close()
	return use(conn)
}

func (e *executor) Usage() (usage engine.Usage, err error) {
	err = e.aside(func(conn *connection) error {
		answer, err := conn.queryTexts(usageSQL)
		if err == nil {
			_, err = fmt.Sscan(strings.Join(answer, ""), &usage.Memory, &usage.Spill)
		}
		return err
	})
	return usage, err
}

func (e *executor) Resize(memory int64) error {
	e.harmed.Store(true) // so that no other query inherits the limit
	return e.aside(func(conn *connection) error { return conn.exec(fmt.Sprintf("SET memory_limit = '%dB'", memory)) })
}
