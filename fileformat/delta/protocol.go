package delta

import (
	"slices"
	"strings"

	"flightgate/pushdown"
)

const newestReader = 3

type protocol struct {
	MinReaderVersion int64    `json:"minReaderVersion"`
	ReaderFeatures   []string `json:"readerFeatures"`
}

// harmless features ask nothing more of this reader. Column mapping is judged
// by its mode, as a table may allow it without using it.
var harmless = []string{
	"timestampNtz", "vacuumProtocolCheck", "columnMapping",
	"variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

func (p *protocol) check(table *metadata) error {
	if p.MinReaderVersion > newestReader {
		return pushdown.Errorf(pushdown.Unimplemented,
			"the Delta table needs reader version %d, and only versions up to %d are read", p.MinReaderVersion, newestReader)
	}
	refused := slices.DeleteFunc(slices.Clone(p.ReaderFeatures), func(name string) bool { return slices.Contains(harmless, name) })
	if mode := table.Configuration["delta.columnMapping.mode"]; mode != "" && !strings.EqualFold(mode, "none") {
		refused = append(refused, "columnMapping")
	}
	if len(refused) > 0 {
		return unsupported(refused...)
	}
	if provider := table.Format.Provider; provider != "" && provider != "parquet" {
		return pushdown.Errorf(pushdown.Unimplemented, "the Delta table's files are %q, and only Parquet ones are read", provider)
	}
	return nil
}

var plainNames = map[string]string{"deletionVectors": " (deletion vectors)", "columnMapping": " (column mapping)"}

func unsupported(features ...string) error {
	names := make([]string, len(features))
	for i, feature := range features {
		names[i] = feature + plainNames[feature]
	}
	slices.Sort(names)
	return pushdown.Errorf(pushdown.Unimplemented,
		"the Delta table needs reader features that are not supported: %s; drop them from the table, or serve a copy without them",
		strings.Join(names, ", "))
}
