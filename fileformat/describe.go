package fileformat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightgate/pushdown"
)

func (s *scan) Describe(splits []pushdown.Split) pushdown.Description {
	s = cmp.Or(s.kept.successor.Load(), s)
	details := append(s.describePruning(), pushdown.Detail{Name: "reader", Text: s.describeReader(splits)})
	if s.table.schemaNote != "" {
		details = append(details, pushdown.Detail{Name: "schema", Text: s.table.schemaNote})
	}
	if skipped := s.table.listing.skipped; len(skipped) > 0 {
		details = append(details, pushdown.Detail{Name: "skipped files", Text: describeSkipped(skipped)})
	}
	return pushdown.Description{Repeatable: true, Details: details}
}

func (s *scan) Warnings() []string {
	if skipped := cmp.Or(s.kept.successor.Load(), s).table.listing.skipped; len(skipped) > 0 {
		return []string{"skipped " + describeSkipped(skipped)}
	}
	return nil
}

func (s *scan) describeReader(splits []pushdown.Split) string {
	switch {
	case s.table.isText():
		return s.table.text.Describe()
	case len(splits) > 0 && splits[0].Group == footersGroup:
		return "footers only"
	case len(splits) > 0 && splits[len(splits)-1].Group == footersGroup:
		return "columnar, and footers where they suffice"
	}
	return "columnar"
}

func (s *scan) describePruning() (details []pushdown.Detail) {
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
	if len(s.table.keys) > 0 {
		add("partitions", fmt.Sprintf("%d of %d", partitionsOf(kept), len(s.table.partitions)))
	}
	add("file filters", s.filtersOn(s.table.isMetadata))
	add("buckets", s.buckets().note)
	if s.table.logged != nil || s.buckets().wanted != nil || s.filtersOn(s.table.isMetadata) != "" {
		add("files", fmt.Sprintf("%d of %d", len(kept), len(s.table.listing.files)))
	}
	return details
}

func (s *scan) filtersOn(columns func(pushdown.Path) bool) string {
	var filters []string
	for _, filter := range slices.Concat(s.filters, s.evaluated) {
		if reads(columns, filter) {
			filters = append(filters, filter.String())
		}
	}
	return strings.Join(filters, ", ")
}
