package text

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

var errNotYet = pushdown.Errorf(pushdown.Unimplemented, "text files cannot be read yet")

// Layout is what a table's files share.
type Layout struct{ schema *arrow.Schema }

// Schema has the table's columns.
func (l *Layout) Schema() *arrow.Schema { return l.schema }

// Describe is a line for EXPLAIN.
func (l *Layout) Describe() string { return "" }

// ParseColumns reads a list of names and types.
func ParseColumns(string) ([]arrow.Field, error) { return nil, errNotYet }

// IsOption reports whether Sniff takes an option.
func IsOption(name string) bool { return slices.Contains(OptionNames(), name) }

// OptionNames lists the options.
func OptionNames() []string {
	return []string{"all_varchar", "dateformat", "decimal_separator", "delim", "encoding", "escape", "header",
		"ignore_errors", "mode", "nullstr", "nullvalue", "quote", "sep", "skip", "timestampformat"}
}

// Sniff settles a table's layout.
func Sniff(context.Context, string, []File, []arrow.Field, map[string]string) (*Layout, error) {
	return nil, errNotYet
}

// NewReader reads one file.
func NewReader(context.Context, File, *Layout, Request, pushdown.ReadOptions) (pushdown.Reader, error) {
	return nil, errNotYet
}
