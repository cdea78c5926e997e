package format

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// FileFields is the columns of one file, or of several if it has no name.
type FileFields struct {
	File   string
	Fields []arrow.Field
}

// Merge returns the columns of a table of these files, with their types still open. One
// that has no common type is [pushdown.Unreadable], for a reason that names two files.
func Merge(files []FileFields) (merged []arrow.Field) {
	for i, file := range files {
		known := pushdown.IndexNames(merged)
		for _, field := range file.Fields {
			at := known.Find(field.Name)
			if at < 0 {
				merged = append(merged, field)
			} else if pushdown.WhyUnreadable(merged[at]) == nil {
				merged[at] = mergeColumn(merged[at], field, files[:i], file.File)
			}
		}
		for _, at := range swappedTwins(merged, file.Fields) {
			merged[at] = pushdown.Unreadable(merged[at], fmt.Sprintf(
				"its name differs from another's only in case, and %q has the two in the other order; rename one in the files", file.File))
		}
	}
	return merged
}

func mergeColumn(column, next arrow.Field, earlier []FileFields, file string) arrow.Field {
	wider, clash := inference.MergeFields([]arrow.Field{column}, []arrow.Field{next})
	if clash == nil {
		return wider[0]
	}
	other := "other files"
	for _, each := range earlier {
		if _, direct := inference.MergeFields(each.Fields, []arrow.Field{next}); direct != nil && each.File != "" {
			other, clash = strconv.Quote(each.File), direct
			break
		}
	}
	return pushdown.Unreadable(column, fmt.Sprintf("%q is %s in %s but %s in %q, and no type holds both; "+
		"give the column one with the option types, or rewrite one of the files", clash.Column.String(), clash.Left, other, clash.Right, file))
}

// swappedTwins finds columns such as a and A, which are read as a and A_1, where a file has
// them as A and a_1. Matching those without regard to case would exchange their values.
func swappedTwins(merged, fields []arrow.Field) (swapped []int) {
	inMerged, inFile := pushdown.IndexNames(merged), pushdown.IndexNames(fields)
	for _, field := range fields {
		name, suffixed := strings.CutSuffix(field.Name, "_1")
		if !suffixed {
			continue
		}
		first, second, own := inMerged.Find(name), inMerged.Find(field.Name), inFile.Find(name)
		if own >= 0 && fields[own].Name != name && merged[first].Name == name && merged[second].Name == fields[own].Name+"_1" {
			swapped = append(swapped, first, second)
		}
	}
	return swapped
}
