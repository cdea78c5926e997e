package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightgate/fileformat/internal/predicate"
	"flightgate/fileformat/tableformat"
	"flightgate/pushdown"
)

// Describe implements [pushdown.Describer].
func (s *Scan) Describe(splits []pushdown.Split) pushdown.Description {
	s = cmp.Or(s.kept.successor.Load(), s)
	details := append(s.describePruning(), pushdown.Detail{Name: "reader", Text: s.describeReader(splits)})
	if len(splits) == 1 && splits[0].Group == lateGroup {
		details = append(details, pushdown.Detail{Name: "top-N", Text: fmt.Sprintf("the sort keys first, and other columns for %d rows", s.first)})
	}
	if s.table.Origin != "" {
		details = append(details, pushdown.Detail{Name: "schema", Text: s.table.Origin})
	}
	if skipped := s.table.Skipped; len(skipped) > 0 {
		details = append(details, pushdown.Detail{Name: "skipped files", Text: tableformat.DescribeSkipped(skipped)})
	}
	return pushdown.Description{Repeatable: true, Details: details}
}

// Warnings implements [pushdown.Warner].
func (s *Scan) Warnings() []string {
	if skipped := cmp.Or(s.kept.successor.Load(), s).table.Skipped; len(skipped) > 0 {
		return []string{"skipped " + tableformat.DescribeSkipped(skipped)}
	}
	return nil
}

func (s *Scan) describeReader(splits []pushdown.Split) string {
	switch {
	case len(splits) > 0 && splits[0].Group == footersGroup:
		return "footers only"
	case len(splits) > 0 && splits[len(splits)-1].Group == footersGroup:
		return s.table.Layout.Describe() + ", and footers where they suffice"
	}
	return s.table.Layout.Describe()
}

func (s *Scan) describePruning() (details []pushdown.Detail) {
	add := func(name, text string) {
		if text != "" {
			details = append(details, pushdown.Detail{Name: name, Text: text})
		}
	}
	s.kept.mu.Lock()
	defer s.kept.mu.Unlock()
	kept := s.kept.files
	if !s.kept.known {
		kept = s.matchSimple()
	}
	add("partition filters", s.filtersOn(s.table.isKey))
	if len(s.table.Keys) > 0 {
		add("partitions", fmt.Sprintf("%d of %d", partitionsOf(kept), len(s.table.Partitions)))
	}
	add("file filters", s.filtersOn(s.table.isMetadata))
	add("buckets", s.buckets().note)
	if s.table.Log != nil || s.buckets().wanted != nil || s.filtersOn(s.table.isMetadata) != "" {
		add("files", fmt.Sprintf("%d of %d", len(kept), len(s.table.Files)))
	}
	return details
}

func (s *Scan) filtersOn(columns func(pushdown.Path) bool) string {
	var filters []string
	for _, filter := range slices.Concat(s.filters, s.evaluated) {
		if predicate.Reads(columns, filter) {
			filters = append(filters, filter.String())
		}
	}
	return strings.Join(filters, ", ")
}
