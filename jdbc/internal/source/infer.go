package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"flightgate/internal/inference"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// Some columns, such as decimals with no declared size, are typed by their values: those
// of a sample, and those that queries have met. A statement that meets a value beyond its
// column's type fails. The column is then surveyed, so that the next query has a type for it.

const (
	sampleRows = 1000
	// sampleTime bounds a sample of a costly view, which then starts from the narrowest types.
	sampleTime = 500 * time.Millisecond
	// A quick sample is taken with each description. Any other is kept for sampleShare times as long as it took.
	quickSample = 20 * time.Millisecond
	sampleShare = 1000
	// In a table of more rows, a survey first looks only at those that the failed scan wanted.
	wholeSurveyRows = 1_000_000
)

// A finding has a [dialect.Seen] for its note, and holds for as long as its column is declared so.
func originOf(column *dialect.Column) string {
	return pushdown.QuoteName(column.Name) + " " + column.RemoteType
}

func findingsKey(name pushdown.TableName) string {
	return pushdown.QuoteName(name.Schema) + "." + pushdown.QuoteName(name.Table)
}

// findingsOf returns where a table's findings are kept.
func (s *source) findingsOf(name pushdown.TableName) *inference.Findings {
	if s.within != nil {
		return s.within.findings.of(name)
	}
	return s.findings
}

func seenIn(findings []inference.Finding, column *dialect.Column) (all dialect.Seen) {
	for _, finding := range findings {
		var seen dialect.Seen
		if finding.Origin == originOf(column) && json.Unmarshal([]byte(finding.Note), &seen) == nil {
			all = all.And(seen)
		}
	}
	return all
}

// learn records what was seen of a column. If that was every value, it replaces what is known.
func (s *source) learn(name pushdown.TableName, column *dialect.Column, seen dialect.Seen, isAll bool) {
	note, _ := json.Marshal(seen) // three numbers
	found := inference.Finding{Origin: originOf(column), Note: string(note)}
	s.findingsOf(name).Add(findingsKey(name), found)
	if isAll {
		s.findingsOf(name).Forget(findingsKey(name), func(older inference.Finding) bool { return older.Origin == found.Origin && older != found })
	}
}

func (s *source) typeFor(column *dialect.Column, seen dialect.Seen) (_ string, holds bool) {
	inferred, holds := s.dialect.Infer(*column, seen)
	return fmt.Sprint(pushdown.TypeName(inferred.Field), pushdown.TypeOf(inferred.Field).Kind), holds
}

func (s *source) isSameType(column *dialect.Column, a, b dialect.Seen) bool {
	first, _ := s.typeFor(column, a)
	second, _ := s.typeFor(column, b)
	return first == second
}

func (s *source) survey(ctx context.Context, columns []*dialect.Column, from string) ([]dialect.Seen, error) {
	return borrow(ctx, s, func(conn dialect.Conn) ([]dialect.Seen, error) {
		seen, _, err := conn.Survey(ctx, columns, from)
		return seen, err
	})
}

// sample adds a table's first rows to the findings, unless it was sampled a moment ago. Only
// what changes a type is recorded, and every replica then has that type whatever its own sample.
func (s *source) sample(ctx context.Context, remote *dialect.Table, columns []*dialect.Column) {
	key := findingsKey(remote.Name)
	for _, column := range columns {
		key += " " + originOf(column)
	}
	if until, ok := s.sampled.Get(key); ok && time.Now().Before(until) {
		return
	}
	var seen []dialect.Seen
	var rows int
	var took time.Duration
	// A sample that fails shows nothing, and a read reports any real fault.
	_ = s.pool.Borrow(ctx, func(conn dialect.Conn) (err error) {
		ctx, cancel := context.WithTimeout(ctx, sampleTime)
		defer cancel()
		began := time.Now()
		seen, rows, err = conn.Survey(ctx, columns, fmt.Sprint(remote.From, " LIMIT ", sampleRows))
		if took = time.Since(began); err != nil {
			seen = nil
		}
		return err
	})
	if ctx.Err() == nil && took > quickSample {
		s.sampled.Put(key, time.Now().Add(sampleShare*took), int64(len(key)))
	}
	findings := s.findingsOf(remote.Name).Of(findingsKey(remote.Name))
	for i, sample := range seen {
		known := seenIn(findings, columns[i])
		if rows == sampleRows {
			sample = sample.And(known)
		}
		if !s.isSameType(columns[i], sample, known) {
			s.learn(remote.Name, columns[i], sample, rows < sampleRows)
		}
	}
}

// explain restates the failure of one of a scan's statements, if that may be a value's fault.
func (s *scan) explain(ctx context.Context, failure error) error {
	if code := pushdown.CodeOf(failure); code != pushdown.OutOfRange && code != pushdown.InvalidArgument {
		return failure
	}
	if composed := s.table.composed; composed != nil {
		for _, read := range composed.reads {
			if restated := read.explain(ctx, failure); !errors.Is(restated, failure) {
				return restated
			}
		}
		return failure
	}
	// The scan's other splits may fail alike, and need not repeat the work.
	select {
	case s.table.explaining <- struct{}{}:
		defer func() { <-s.table.explaining }()
	case <-ctx.Done():
		return failure
	}
	if widened := s.widen(ctx); len(widened) > 0 {
		s.table.source.forget(s.table.Name())
		return inference.Outgrown("column %s holds values beyond the type that its first rows gave it", strings.Join(widened, ", column "))
	}
	if pushdown.CodeOf(failure) != pushdown.OutOfRange {
		return failure
	}
	if errors.Is(failure, dialect.ErrUnfit) && s.table.hasChanged(ctx) {
		return pushdown.Errorf(pushdown.FailedPrecondition, "its columns have changed; run the query again")
	}
	return s.findUnfit(ctx, failure)
}

func (t *table) hasChanged(ctx context.Context) bool {
	now, _ := borrow(ctx, t.source, func(conn dialect.Conn) (*dialect.Table, error) { return conn.Describe(ctx, t.Name()) })
	return now != nil && !slices.EqualFunc(t.remote.Columns, now.Columns, sameColumn)
}

// findUnfit names the column at fault where pushed work overflowed, or gave a value that its type cannot hold.
func (s *scan) findUnfit(ctx context.Context, failure error) error {
	isNamed := func(column *dialect.Column) bool {
		return strings.Contains(failure.Error(), "column "+strconv.Quote(column.Field.Name))
	}
	if errors.Is(failure, dialect.ErrUnfit) && (s.aggregate == nil || slices.ContainsFunc(s.used, isNamed)) {
		return failure
	}
	var used []string
	for _, column := range s.used {
		if used = append(used, strconv.Quote(column.Field.Name)); column.Unfit == "" {
			continue
		}
		if found, _ := s.table.hasRow(ctx, nil, "", column.Unfit); found {
			return dialect.Unfit(column.Field, column.UnfitValue)
		}
	}
	if errors.Is(failure, dialect.ErrUnfit) { // which may name only a group key or a measure
		return pushdown.Errorf(pushdown.OutOfRange, "in an aggregate of column %s: %w", strings.Join(used, ", column "), failure)
	}
	return failure
}

// widen surveys the inferred columns that the scan reads, and names those whose type changes.
func (s *scan) widen(ctx context.Context) (widened []string) {
	t, source := s.table, s.table.source
	var columns []*dialect.Column // as they were described
	for i, column := range t.columns {
		if column.Inferred && (slices.Contains(s.columns, column) || slices.Contains(s.used, column)) {
			columns = append(columns, &t.remote.Columns[i])
		}
	}
	scopes := []string{t.remote.From}
	if where := s.query.Where(); where != "" && !s.sampled && t.rows() >= wholeSurveyRows {
		scopes = slices.Insert(scopes, 0, t.remote.From+" WHERE "+where)
	}
	for ; len(columns) > 0; scopes = scopes[1:] {
		findings := source.findingsOf(t.Name()).Of(findingsKey(t.Name()))
		for _, column := range columns {
			if !source.isSameType(column, seenIn(findings, column), t.seen[column.Name]) {
				widened = append(widened, strconv.Quote(column.Field.Name))
			}
		}
		if len(widened) > 0 || len(scopes) == 0 {
			break
		}
		found, _ := source.survey(ctx, columns, scopes[0]) // the scan's own failure stands
		for i, seen := range found {
			isAll := len(scopes) == 1
			if !isAll {
				seen = seen.And(t.seen[columns[i].Name])
			}
			if _, holds := source.typeFor(columns[i], seen); holds {
				source.learn(t.Name(), columns[i], seen, isAll)
			}
		}
	}
	return widened
}
