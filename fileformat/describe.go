package fileformat

import (
	"fmt"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// footersGroup is the Group of splits that footers answer.
const footersGroup = "footers"

func (s *scan) Describe(splits []pushdown.Split) pushdown.Description {
	details := s.describePartitions()
	reader := "columnar"
	if len(splits) > 0 && splits[0].Group == footersGroup { // such splits are listed last
		reader = "footers only"
	} else if len(splits) > 0 && splits[len(splits)-1].Group == footersGroup {
		reader = "columnar, and footers where they suffice"
	}
	details = append(details, pushdown.Detail{Name: "reader", Text: reader})
	if files := len(s.table.listing.files); files > s.source.options.SchemaFiles {
		details = append(details, pushdown.Detail{
			Name: "schema", Text: fmt.Sprintf("merged from a sample of %d of %d files", len(s.table.sample), files),
		})
	}
	return pushdown.Description{Repeatable: true, Details: details}
}

func (s *scan) describePartitions() (details []pushdown.Detail) {
	if len(s.table.keys) == 0 {
		return nil
	}
	var filters []string
	for _, filter := range slices.Concat(s.filters, s.evaluated) {
		if slices.ContainsFunc(filter.Columns(), func(column pushdown.Path) bool { return s.table.keyOf(column) >= 0 }) {
			filters = append(filters, filter.String())
		}
	}
	if len(filters) > 0 {
		details = append(details, pushdown.Detail{Name: "partition filters", Text: strings.Join(filters, ", ")})
	}
	s.kept.mu.Lock()
	defer s.kept.mu.Unlock()
	kept := s.kept.partitions
	if !s.kept.known {
		kept = s.matchSimple()
	}
	return append(details, pushdown.Detail{Name: "partitions", Text: fmt.Sprintf("%d of %d", len(kept), len(s.table.partitions))})
}
