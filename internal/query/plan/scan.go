package plan

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"reflect"
	"slices"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// Scan is a table, the work that it was offered, and its splits.
type Scan struct {
	Table TableRef `json:"table"`
	// Composed is set if the table is made of others. Its name then only serves to show it.
	Composed *Composed `json:"composed,omitempty"`
	// Views are the session's, for a scan of information_schema to list.
	Views []catalog.View `json:"views,omitempty"`
	Work  pushdown.Work  `json:"work"`
	Taken pushdown.Taken `json:"taken"`
	// Screen is the filters that remain, if the source can have them tested as it reads.
	Screen *engine.Screen `json:"screen,omitempty"`
	// Types is the [Scan.Digest] of the table as it was planned.
	Types    []byte            `json:"types"`
	Estimate pushdown.Estimate `json:"estimate"`
	Splits   []pushdown.Split  `json:"splits,omitempty"`
	// Deferred says that the splits are listed once a join's keys are known.
	Deferred bool `json:"deferred,omitempty"`
	// SnapshotName and Shared are the fields of its [pushdown.Snapshot].
	SnapshotName string `json:"snapshot,omitempty"`
	Shared       bool   `json:"shared,omitempty"`

	// Source is the source's own scan. It does not travel, so [Scan.Rebuild] asks for it again.
	Source pushdown.Scan `json:"-"`
	// Counters is set under EXPLAIN ANALYZE.
	Counters *pushdown.Counters `json:"-"`
}

// Digest covers a table's policy, and those of its columns that the work touches.
func (s *Scan) Digest(entry catalog.Entry) []byte {
	fields, digest := entry.Table.Schema().Fields(), sha256.New()
	digest.Write(entry.Restriction.Fingerprint())
	touched := s.Work.Named()
	if s.Work.Aggregate == nil && s.Taken.Columns == pushdown.Declined {
		for _, field := range fields {
			touched = append(touched, pushdown.Path{field.Name})
		}
	}
	names := pushdown.IndexNames(append(fields, HiddenColumns(entry.Table)...))
	for _, path := range touched {
		if field, ok := names.Path(path); ok {
			_, _ = io.WriteString(digest, path.String()+"\x00"+pushdown.TypeName(field)+"\x00")
		}
	}
	return digest.Sum(nil)[:12]
}

// Rebuild resolves the table as it is now, and offers it the same work.
func (s *Scan) Rebuild(ctx context.Context, tables *catalog.Catalog, who auth.Principal) error {
	if s.Source != nil {
		return nil
	}
	resolve := s.Table.Resolve
	if s.Composed != nil {
		resolve = s.Composed.resolve
	}
	entry, err := resolve(ctx, tables.WithTemporary(s.Views), who)
	if err != nil && pushdown.CodeOf(err) != pushdown.NotFound {
		return err
	}
	if err == nil && entry.Table != nil && bytes.Equal(s.Digest(entry), s.Types) {
		if scan, taken := pushdown.Offer(entry.Table.Scan(), s.Work); sameAnswers(taken, s.Taken) {
			s.Source = scan
			return nil
		}
	}
	return pushdown.Errorf(pushdown.FailedPrecondition, "table %s has changed or gone since the query was planned; run the query again", s.Table)
}

func sameAnswers(a, b pushdown.Taken) bool {
	lists := slices.Equal(a.Filters, b.Filters) && slices.Equal(a.Having, b.Having)
	a.Filters, a.Having, b.Filters, b.Having = nil, nil, nil, nil // empty and nil are the same answer
	return lists && reflect.DeepEqual(a, b)
}

// ListSplits asks the source for the scan's.
func (s *Scan) ListSplits(ctx context.Context, options pushdown.PlanOptions) error {
	s.Splits, s.Deferred, options.Counters = nil, false, s.Counters
	for split, err := range s.Source.Splits(ctx, options) {
		if err != nil {
			return err
		}
		s.Splits = append(s.Splits, split)
	}
	return nil
}

// Describe returns what a source has to say of a scan, if anything.
func Describe(scan pushdown.Scan, splits []pushdown.Split) pushdown.Description {
	if describer, ok := scan.(pushdown.Describer); ok {
		return describer.Describe(splits)
	}
	return pushdown.Description{}
}
