package duck

import (
	"fmt"
	"strings"

	"flightgate/internal/engine"
)

const usageSQL = "SELECT sum(memory_usage_bytes) || ' ' || sum(temporary_storage_bytes) FROM duckdb_memory()"

// aside runs a statement on a connection of its own, beside the query's.
func (e *Executor) aside(sql string) ([]string, error) {
	conn, err := e.instance.connect()
	if err != nil {
		return nil, err
	}
	defer conn.close()
	return conn.queryTexts(sql)
}

func (e *Executor) Usage() (usage engine.Usage, err error) {
	answer, err := e.aside(usageSQL)
	if err == nil {
		_, err = fmt.Sscan(strings.Join(answer, ""), &usage.Memory, &usage.Spill)
	}
	return usage, err
}

func (e *Executor) Resize(memory int64) error {
	conn, err := e.instance.connect()
	if err != nil {
		return err
	}
	defer conn.close()
	return conn.exec(fmt.Sprintf("SET memory_limit = '%dB'", memory))
}
