package duck

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/internal/engine"
)

// A profile names a table function but not its arguments. So a profiled query reads
// each input through a function of that input's own.
const profiledScan = engine.ScanFunction + "_"

// scanCall also matches what is in quotes, so as to pass over it.
var scanCall = regexp.MustCompile(`'[^']*'|"[^"]*"|\b` + engine.ScanFunction + `\((\d+)`)

// profiled turns on the profiler for a plan that will not be kept, and returns the SQL to run.
func (e *Executor) profiled(p *plan, query engine.Query) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for ; e.profiledScans < len(query.Inputs); e.profiledScans++ {
		if err := registerScanFunction(p.conn, e, fmt.Sprint(profiledScan, e.profiledScans)); err != nil {
			return "", err
		}
	}
	sql := scanCall.ReplaceAllStringFunc(query.SQL, func(match string) string {
		if index, ok := strings.CutPrefix(match, engine.ScanFunction+"("); ok {
			return profiledScan + index + "(" + index
		}
		return match
	})
	return sql, p.conn.exec("SET enable_profiling = 'no_output'")
}

// profile is that of the connection's last query.
func (c *connection) profile() (profile engine.Profile) {
	root := duckdb.GetProfilingInfo(c.conn)
	if root.Ptr == nil {
		return profile
	}
	for i := range duckdb.ProfilingInfoGetChildCount(root) { // the operators, and groups of the query's metrics
		child := duckdb.ProfilingInfoGetChild(root, i)
		metrics := metricsOf(child)
		if _, ok := metrics["type"]; ok {
			profile.Top = operatorOf(child)
		} else if memory, ok := metrics["peak_buffer_memory"]; ok {
			profile.Peak = engine.Usage{Memory: count(memory), Spill: count(metrics["peak_temp_dir_size"])}
		}
	}
	return profile
}

func count(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// operatorKinds has DuckDB's operators by the end of their names.
var operatorKinds = []struct {
	ending, name string
	kind         engine.OperatorKind
}{
	{"PROJECTION", "SELECT", engine.ProjectOperator}, {"COLLECTOR", "SELECT", engine.ProjectOperator}, {"EXECUTE", "SELECT", engine.ProjectOperator},
	{"FILTER", "WHERE", engine.FilterOperator}, {"SAMPLE", "SAMPLE", engine.SampleOperator},
	{"DELIM_JOIN", "correlated subquery", engine.OtherOperator},
	{"JOIN", "JOIN", engine.JoinOperator}, {"CROSS_PRODUCT", "CROSS JOIN", engine.JoinOperator},
	{"GROUP_BY", "GROUP BY", engine.AggregateOperator}, {"AGGREGATE", "AGGREGATE", engine.AggregateOperator},
	{"WINDOW", "WINDOW", engine.WindowOperator}, {"UNION", "UNION ALL", engine.SetOperator},
	{"ORDER_BY", "ORDER BY", engine.SortOperator}, {"TOP_N", "ORDER BY … LIMIT", engine.SortOperator},
	{"LIMIT", "LIMIT", engine.LimitOperator}, {"LIMIT_PERCENT", "LIMIT", engine.LimitOperator},
	{"RECURSIVE_CTE", "RECURSIVE", engine.RecursiveOperator}, {"CTE", "WITH", engine.WithOperator},
	{"CTE_SCAN", "read", engine.ReferenceOperator},
	{"COLUMN_DATA_SCAN", "VALUES", engine.OtherOperator}, {"DUMMY_SCAN", "one row", engine.OtherOperator},
}

// extraField finds the one-word values among an operator's details, which come as one text.
var extraField = regexp.MustCompile(`\b(Function|Join Type|Table Index|CTE Index|Expression)=(\w+)[,}]`)

func operatorOf(node duckdb.ProfilingInfo) *engine.Operator {
	metrics := metricsOf(node)
	extra := map[string]string{}
	for _, field := range extraField.FindAllStringSubmatch(metrics["extra_info"], -1) {
		extra[field[1]] = field[2]
	}
	seconds, _ := strconv.ParseFloat(metrics["timing"], 64)
	op := &engine.Operator{
		Name: strings.ToLower(strings.ReplaceAll(cmp.Or(extra["Function"], metrics["type"]), "_", " ")), Common: cmp.Or(extra["Table Index"], extra["CTE Index"]),
		Time: time.Duration(seconds * float64(time.Second)), Rows: count(metrics["intermediate_rows"]),
	}
	for _, known := range operatorKinds {
		if strings.HasSuffix(metrics["type"], known.ending) {
			op.Kind, op.Name = known.kind, known.name
			break
		}
	}
	if index, ok := strings.CutPrefix(strings.ToLower(extra["Function"]), profiledScan); ok && metrics["type"] == "TABLE_SCAN" {
		op.Kind, op.Name, op.Input = engine.ScanOperator, "scan", int(count(index))
	} else if op.Kind == engine.FilterOperator && extra["Expression"] == engine.KeptColumn { // which keeps every row
		op.Kind = engine.ProjectOperator
	} else if op.Name == "JOIN" {
		op.Name = strings.TrimSpace(strings.TrimPrefix(extra["Join Type"], "RIGHT_") + " JOIN")
	}
	for i := range duckdb.ProfilingInfoGetChildCount(node) {
		op.Inputs = append(op.Inputs, operatorOf(duckdb.ProfilingInfoGetChild(node, i)))
	}
	return op
}

func metricsOf(node duckdb.ProfilingInfo) map[string]string {
	all := duckdb.ProfilingInfoGetMetrics(node)
	defer duckdb.DestroyValue(&all)
	metrics := map[string]string{}
	for i := range duckdb.GetMapSize(all) {
		key, value := duckdb.GetMapKey(all, i), duckdb.GetMapValue(all, i)
		metrics[duckdb.GetVarchar(key)] = duckdb.GetVarchar(value)
		duckdb.DestroyValue(&key)
		duckdb.DestroyValue(&value)
	}
	return metrics
}
