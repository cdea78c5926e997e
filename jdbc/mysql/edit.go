package mysql

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// uniqueIndex is one on plain columns.
type uniqueIndex struct {
	name    string
	columns []string
	// isPrefix says that it has only the start of some value.
	isPrefix, isNullable bool
}

// uniqueIndexes lists the primary key first.
func (t *transaction) uniqueIndexes() (indexes []uniqueIndex, _ error) {
	rows, err := t.conn.about(t.ctx, t.Name, "index_name, column_name, sub_part, nullable", "statistics",
		" AND non_unique = 0 ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index")
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			indexes = append(indexes, uniqueIndex{name: row[0]})
		}
		last := &indexes[len(indexes)-1]
		last.columns, last.isPrefix, last.isNullable = append(last.columns, row[1]), last.isPrefix || row[2] != "", last.isNullable || row[3] != ""
	}
	return slices.DeleteFunc(indexes, func(index uniqueIndex) bool {
		return slices.ContainsFunc(index.columns, func(name string) bool { return t.column(name) == nil })
	}), err
}

func (t *transaction) column(name string) *dialect.Column {
	columns := t.described[t.Name]
	if at := slices.IndexFunc(columns, func(column dialect.Column) bool { return column.Name == name }); at >= 0 {
		return &columns[at]
	}
	return nil
}

func (t *transaction) UniqueKeys() (keys [][]string, _ error) {
	indexes, err := t.uniqueIndexes()
	for _, index := range indexes {
		if !index.isPrefix {
			keys = append(keys, index.columns)
		}
	}
	return keys, err
}

// count runs a change, and returns how many rows it matched.
func (t *transaction) count(sql string) (int64, error) {
	result, err := t.conn.driver.(driver.ExecerContext).ExecContext(t.ctx, t.conn.tag+sql, nil)
	if err != nil {
		return 0, err
	}
	rows, _ := result.RowsAffected() // which this driver always knows
	return rows, t.conn.checkWarnings(t.ctx)
}

func (t *transaction) Push(push dialect.Push) (rows int64, taken bool, err error) {
	var set []string
	for i, a := range push.Set {
		value := a.Column.Data.(declaration).stored(a.Value)
		// The server assigns from left to right, so a value would see the new ones before it.
		if value == "" || slices.ContainsFunc(push.Set[:i], func(earlier dialect.Assignment) bool { return slices.Contains(a.Reads, earlier.Column) }) {
			return 0, false, nil
		}
		set = append(set, quoteName(a.Column.Name)+" = "+value)
	}
	for _, column := range push.Defaults {
		set = append(set, quoteName(column.Name)+" = DEFAULT")
	}
	sql := "DELETE FROM " + qualified(t.Name)
	if push.Verb == pushdown.Update {
		sql = "UPDATE " + qualified(t.Name) + " SET " + strings.Join(set, ", ")
	}
	offset, err := t.serverOffset()
	if err != nil || offset != 0 && push.IsZoned { // whose SQL is for a session in UTC
		return 0, false, err
	}
	if err = t.Claim(push.Where); err == nil && push.Verb == pushdown.Delete {
		err = t.claimCascades(qualified(t.Name) + " WHERE " + push.Where)
	}
	if err != nil {
		return 0, false, err
	}
	err = t.at(offset, func() (err error) {
		rows, err = t.count(sql + " WHERE " + push.Where)
		return err
	})
	return rows, true, err
}

// stored spells a value that the column keeps as it would from [declaration.binder], or returns "".
func (d declaration) stored(value sqlgen.Term) string {
	isStamp := d.base == "timestamp" && d.notNull // which takes NULL for the present
	if v := value.Constant; v != nil {
		if sql, err := d.constant(*v); err == nil && (!v.Null || !isStamp) {
			return sql
		}
		return ""
	}
	var isExact bool
	switch kind := value.Type.Kind; {
	case kind.IsInteger() || kind == pushdown.Boolean:
		isExact = integers[d.base][0] != pushdown.Other
	case kind == pushdown.Decimal:
		isExact = d.base == "decimal" && int64(value.Type.Scale) <= d.scale
	case kind == pushdown.Double:
		isExact = d.full == "double"
	case kind == pushdown.Varchar:
		isExact = d.charset == "utf8mb4" && d.base != "enum" && d.base != "set"
	case kind == pushdown.Blob:
		isExact = d.base == "varbinary" || strings.HasSuffix(d.base, "blob")
	case kind == pushdown.Date:
		isExact = d.base == "date"
	case kind == pushdown.Timestamp || kind == pushdown.TimestampTZ:
		isExact = calendarKinds[d.base] == kind && strings.HasSuffix(d.full, "(6)") && !isStamp
	}
	if !isExact {
		return ""
	}
	return value.SQL
}

// constant spells what the column's binder gives.
func (d declaration) constant(v pushdown.Value) (string, error) {
	if v.Null {
		return "NULL", nil
	}
	bound, err := d.binder(v.Type, 0)(dialect.ArrayOf(v), 0)
	switch bound := bound.(type) {
	case float64:
		return strconv.FormatFloat(bound, 'e', -1, 64), err
	case string:
		if v.Type.Kind == pushdown.Blob {
			return fmt.Sprintf("_binary X'%X'", bound), err
		}
		return quoteText(bound), err
	}
	return fmt.Sprint(bound), err
}

// Address is a key with no NULL, in a form that reading cannot change. Without one it is the
// row's digest, and its number among the rows that are equal to it.
func (t *transaction) Address() (address []dialect.Address, _ error) {
	indexes, err := t.uniqueIndexes()
	if err != nil {
		return nil, err
	}
	table := qualified(t.Name) + "."
	at := slices.IndexFunc(indexes, func(index uniqueIndex) bool { return !index.isNullable })
	if at < 0 {
		digest := "UNHEX(" + digestOf(table, t.described[t.Name]) + ")"
		values := dialect.NewAddress(0, pushdown.Blob, digest, digestType, declaration{})
		twin := dialect.NewAddress(1, pushdown.BigInt, "CAST(ROW_NUMBER() OVER (PARTITION BY "+digest+") AS SIGNED)", "BIGINT", declaration{})
		values.Own, twin.Own = digest, "1"
		return []dialect.Address{values, twin}, nil
	}
	for i, name := range indexes[at].columns {
		part := t.column(name).Data.(declaration).address(i)
		part.Own = table + quoteName(name)
		address = append(address, part)
	}
	return address, nil
}

const digestType = "BINARY(28)"

func (d declaration) address(index int) dialect.Address {
	name := quoteName(d.name)
	part := func(kind pushdown.Kind, item, stagedType string) dialect.Address {
		return dialect.NewAddress(index, kind, item, stagedType, declaration{})
	}
	switch isInteger := integers[d.base][0] != pushdown.Other; {
	case isInteger && !strings.Contains(d.full, "unsigned"):
		return part(pushdown.BigInt, "CAST("+name+" AS SIGNED)", "BIGINT")
	case isInteger, d.base == "enum", d.base == "set", d.base == "bit", d.base == "year":
		return part(pushdown.UBigInt, "CAST("+name+" AS UNSIGNED)", "BIGINT UNSIGNED")
	case d.base == "float", d.base == "double":
		return part(pushdown.Double, "("+name+" + 0e0)", "DOUBLE")
	case d.charset != "" && d.charset != "binary":
		text := part(pushdown.Blob, asBinary(name), "LONGBLOB")
		text.Staged = "CONVERT(" + text.Staged + " USING " + quoteName(d.charset) + ") COLLATE " + quoteName(d.collation)
		return text
	case strings.HasSuffix(d.base, "binary"), strings.HasSuffix(d.base, "blob"):
		return part(pushdown.Blob, name, "LONGBLOB")
	}
	return part(pushdown.Varchar, asText(name), d.full)
}

func isKeyless(address []dialect.Address) bool { return address[0].RemoteType == digestType }

func (t *transaction) Stage(name string, rows dialect.Change) (string, error) {
	for _, field := range rows.Schema.Fields() {
		if rows.Columns[field.Name].Data.(declaration).isGenerated { // whose value MariaDB ignores in an UPDATE with a join
			return "", pushdown.Errorf(pushdown.InvalidArgument, "column %q is generated, and takes no value", field.Name)
		}
	}
	staged := qualified(pushdown.TableName{Schema: t.Name.Schema, Table: name})
	if rows.Types = maps.Clone(rows.Types); rows.Types[pushdown.AddressName(0)] == digestType {
		key := []string{pushdown.AddressName(0), pushdown.AddressName(1)}
		rows.Constraints = pushdown.Constraints{PrimaryKey: key, NotNull: key}
	}
	if err := t.declare(rows); err != nil {
		return "", err
	}
	if err := t.run("CREATE TEMPORARY TABLE " + staged + " " + rows.Definition(quoteName) + tableOptions); err != nil {
		if reported, ok := errors.AsType[*gomysql.MySQLError](err); ok && reported.Number == deniedDatabase {
			err = pushdown.Errorf(pushdown.PermissionDenied, "its changes must be staged, so the gateway's account needs CREATE TEMPORARY TABLES on %s.*", quoteName(t.Name.Schema))
		}
		return "", err
	}
	return staged, t.conn.insert(t.ctx, staged, rows, 0)
}

// joined is a FROM clause for the rows that a change addresses. It starts with the side that has no index.
func (t *transaction) joined(address []dialect.Address, change dialect.Staged) string {
	sides := []string{change.From + " AS " + dialect.StagedAlias, qualified(t.Name)}
	if isKeyless(address) {
		slices.Reverse(sides)
	}
	return strings.Join(sides, " STRAIGHT_JOIN ") + " ON " + dialect.Match(address)
}

// Apply counts the rows as it locks them, before a trigger or a key's action can remove one.
func (t *transaction) Apply(address []dialect.Address, changes []dialect.Staged) (counts []int64, _ error) {
	for _, change := range changes {
		if counts = append(counts, change.Rows); change.Verb != pushdown.Insert {
			if err := t.claimStaged(address, change); err != nil {
				return nil, err
			}
		}
	}
	offset, err := t.serverOffset()
	if err != nil {
		return nil, err
	}
	if err := t.at(offset, func() error { return t.apply(address, changes) }); err != nil {
		return nil, err
	}
	return counts, t.run("DROP TEMPORARY TABLE " + dialect.Join(changes, ", ", func(change dialect.Staged) string { return change.From }))
}

var errTwins = pushdown.Errorf(pushdown.FailedPrecondition,
	"it has no key, and the statement would treat rows that are equal in every column differently; give it a primary key")

func (t *transaction) claimStaged(address []dialect.Address, change dialect.Staged) error {
	count, err := t.claim(t.joined(address, change))
	switch {
	case err != nil:
		return err
	case count != change.Rows && isKeyless(address):
		return errTwins
	case count != change.Rows:
		return pushdown.Errorf(pushdown.FailedPrecondition, "%d of its rows were to change, but their keys led to %d; change them in the database itself", change.Rows, count)
	case change.Verb == pushdown.Delete:
		return t.claimCascades(t.joined(address, change))
	case !isKeyless(address) || len(change.Columns) == 0:
		return nil
	}
	var values []dialect.Column
	for _, column := range change.Columns {
		values = append(values, *column)
	}
	digest := digestOf("", values)
	differing, err := t.Texts(fmt.Sprintf("SELECT 1 FROM %s GROUP BY %s HAVING MIN(%s) <> MAX(%[3]s) LIMIT 1", change.From, address[0].Name, digest))
	if len(differing) > 0 {
		return errTwins
	}
	return err
}

func (t *transaction) apply(address []dialect.Address, changes []dialect.Staged) (err error) {
	table := qualified(t.Name)
	for len(changes) > 0 && err == nil {
		change, done := changes[0], 1
		var found int64
		switch change.Verb {
		case pushdown.Delete:
			found, err = t.count("DELETE " + table + " FROM " + t.joined(address, change))
		case pushdown.Update:
			for isKeyless(address) && done < len(changes) && changes[done].Verb == pushdown.Update {
				change.Rows += changes[done].Rows
				done++
			}
			found, err = t.count(t.update(address, changes[:done]))
		case pushdown.Insert:
			if found, err = t.count("INSERT INTO " + change.Insert(table, quoteName)); err != nil {
				err = cmp.Or(t.findNewerKey(change, err), err)
			}
		}
		// A row that an action has changed has another digest, and would be left as it is.
		if changes = changes[done:]; err == nil && isKeyless(address) && found != change.Rows {
			err = pushdown.Errorf(pushdown.FailedPrecondition,
				"it has no key, and a foreign key's action changed some of the statement's rows before their turn; give it a primary key")
		}
	}
	return err
}

// update makes several changes at once, if the first could give a row the address of one that the second changes.
func (t *transaction) update(address []dialect.Address, changes []dialect.Staged) string {
	table := qualified(t.Name)
	if change := changes[0]; len(changes) == 1 {
		set := change.Assignments(quoteName, func(*dialect.Column) string { return "DEFAULT" })
		return "UPDATE " + t.joined(address, change) + " SET " + table + "." + strings.Join(set, ", "+table+".")
	}
	from, values := table, map[string]string{}
	var matches, set []string
	for i, change := range changes {
		alias := fmt.Sprint(dialect.StagedAlias, i)
		from += fmt.Sprintf(" LEFT JOIN %s AS %s ON %s = %[2]s.%[4]s AND %[2]s.%[5]s = 1", change.From, alias, address[0].Own, address[0].Name, address[1].Name)
		matches = append(matches, alias+"."+address[1].Name+" IS NOT NULL")
		for _, column := range change.Columns {
			values[column.Name] += " WHEN " + matches[i] + " THEN " + alias + "." + quoteName(column.Name)
		}
		for _, column := range change.Defaults {
			values[column.Name] += " WHEN " + matches[i] + " THEN DEFAULT(" + table + "." + quoteName(column.Name) + ")"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		set = append(set, fmt.Sprintf("%s.%s = CASE%s ELSE %[1]s.%[2]s END", table, quoteName(name), values[name]))
	}
	return "UPDATE " + from + " SET " + strings.Join(set, ", ") + " WHERE " + strings.Join(matches, " OR ")
}

// findNewerKey returns the conflict, if new rows failed on a key that the snapshot does not hold.
func (t *transaction) findNewerKey(change dialect.Staged, failure error) error {
	if reported, ok := errors.AsType[*gomysql.MySQLError](failure); !ok || reported.Number != duplicateKey {
		return nil
	}
	indexes, _ := t.uniqueIndexes() // the failure itself stands
	for _, index := range indexes {
		// The server refuses a key with a column that the rows lack.
		if _, err := t.claim(change.From + " AS " + dialect.StagedAlias + " STRAIGHT_JOIN " + qualified(t.Name) + " ON " + dialect.Join(index.columns, " AND ", func(name string) string {
			return qualified(t.Name) + "." + quoteName(name) + " = " + dialect.StagedAlias + "." + quoteName(name)
		})); errors.Is(err, dialect.ErrConflict) {
			return err
		}
	}
	return nil
}

func (t *transaction) InsertDefaults() error {
	offset, err := t.serverOffset()
	if err != nil {
		return err
	}
	return t.at(offset, func() error { return t.run("INSERT INTO " + qualified(t.Name) + " () VALUES ()") })
}
