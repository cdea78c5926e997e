package source

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const (
	maxPartitionsReplaced = 100_000
	valuesPerTest         = 1000
	testsPerDelete        = 100
)

// partitions gathers the values whose rows an overwrite replaces.
type partitions struct {
	table *table
	names []string
	terms []sqlgen.Term
	// lasts holds the last column's literals, by the tests of those before it.
	lasts map[string]map[string]bool
	count int
}

func newPartitions(t *table, names []string) (*partitions, error) {
	p := &partitions{table: t, names: names, lasts: map[string]map[string]bool{}}
	for _, name := range names {
		var term sqlgen.Term
		if column := t.byName[name]; column != nil {
			term = column.Term
		}
		if term.SQL == "" || term.Equality() == "" {
			return nil, pushdown.Errorf(pushdown.Unimplemented, "column %q cannot be named in PARTITION, as the database cannot compare it exactly", name)
		}
		p.terms = append(p.terms, term)
	}
	return p, nil
}

func namedPartition(t *table, where map[string]pushdown.Value) (*partitions, error) {
	p, err := newPartitions(t, slices.Sorted(maps.Keys(where)))
	if err != nil {
		return nil, err
	}
	return p, p.add(func(i int) pushdown.Value { return where[p.names[i]] })
}

func writtenPartitions(t *table, write pushdown.Write) (*partitions, error) {
	if len(write.PartitionBy) == 0 || slices.ContainsFunc(write.PartitionBy, func(name string) bool { return !write.Schema.HasField(name) }) {
		return nil, pushdown.Errorf(pushdown.InvalidArgument,
			"a database table has no partitions of its own; name the columns in PARTITION (…), and give each a value in the rows")
	}
	return newPartitions(t, write.PartitionBy)
}

func (p *partitions) addRows(batch arrow.RecordBatch) error {
	columns := make([]arrow.Array, len(p.names))
	for i, name := range p.names {
		columns[i] = batch.Column(batch.Schema().FieldIndices(name)[0])
	}
	for row := range int(batch.NumRows()) {
		if err := p.add(func(i int) pushdown.Value { return pushdown.ValueAt(p.terms[i].Type, columns[i], row) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *partitions) add(valueOf func(column int) pushdown.Value) error {
	var before, literal string
	for i := range p.terms {
		if i > 0 {
			before += oneOf(p.terms[i-1], []string{literal}) + " AND "
		}
		value, ok := valueOf(i), true
		if literal = ""; !value.Null {
			literal, ok = p.table.source.dialect.Literal(value)
		}
		if !ok {
			return pushdown.Errorf(pushdown.OutOfRange, "column %q: the database cannot compare with a partition's value", p.names[i])
		}
	}
	if p.lasts[before] == nil {
		p.lasts[before] = map[string]bool{}
	}
	if !p.lasts[before][literal] {
		p.lasts[before][literal] = true
		p.count++
	}
	if p.count > maxPartitionsReplaced {
		return pushdown.Errorf(pushdown.ResourceExhausted, "one write may replace at most %d partitions", maxPartitionsReplaced)
	}
	return nil
}

// oneOf tests for sorted literals, of which the empty one stands for NULL.
func oneOf(term sqlgen.Term, literals []string) string {
	if literals[0] == "" && len(literals) == 1 {
		return term.SQL + " IS NULL"
	} else if literals[0] == "" {
		return "(" + term.SQL + " IS NULL OR " + oneOf(term, literals[1:]) + ")"
	}
	list := " IN (" + strings.Join(literals, ", ") + ")"
	exact := term.Equality() + list
	if term.Loose != "" { // which can use an index
		return term.Loose + list + " AND " + exact
	}
	return exact
}

// conditions together match the partitions' rows.
func (p *partitions) conditions() (conditions []string) {
	var tests []string
	for _, before := range slices.Sorted(maps.Keys(p.lasts)) {
		for literals := range slices.Chunk(slices.Sorted(maps.Keys(p.lasts[before])), valuesPerTest) {
			tests = append(tests, before+oneOf(p.terms[len(p.terms)-1], literals))
		}
	}
	for some := range slices.Chunk(tests, testsPerDelete) {
		conditions = append(conditions, strings.Join(some, " OR "))
	}
	return conditions
}

// checkStored fails unless the new rows meet the conditions. The database may store text
// otherwise than it was given, as it does an address or a padded CHAR. The rows then join
// a partition that was not emptied.
func (p *partitions) checkStored(tx dialect.Write, conditions []string, rows int64) error {
	if !slices.ContainsFunc(p.terms, func(key sqlgen.Term) bool { return sqlgen.IsText(key.Type.Kind) }) {
		return nil
	}
	count, err := countRows(tx, p.table, conditions, allRows)
	if err == nil && count < rows {
		return pushdown.Errorf(pushdown.InvalidArgument,
			"the database stores the rows under another value of %s than the one given; spell the value as a query returns it",
			strings.Join(p.names, ", "))
	}
	return err
}

// countRows counts the rows that meet one of the conditions and pass the test.
func countRows(tx dialect.Write, t *table, conditions []string, test string) (total int64, err error) {
	for _, condition := range conditions {
		rows, err := tx.Texts("SELECT count(*) FROM " + t.remote.From + " WHERE (" + condition + ") AND (" + test + ")")
		if err != nil {
			return 0, err
		}
		count, err := strconv.ParseInt(rows[0][0], 10, 64)
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}
