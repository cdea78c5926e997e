package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/inference"
	"flightgate/internal/storage"
)

// Finding is a file that needs more than the table's sample showed.
type Finding struct {
	Path string
	// Columns are those that its values need, beyond what any footer says.
	Columns []arrow.Field
	// Note is from a [format.Learner].
	Note string
}

// findingsKey is the same after a restart, and on every replica.
func (t *Tracker) findingsKey() string {
	return fmt.Sprintf("%q %q %q %q", t.At.Name.Schema, t.At.Name.Table, t.At.Path, t.At.Definition)
}

// Record has later versions of the table allow for a file, for as long as it is unchanged.
func (t *Tracker) Record(file storage.Object, columns ...arrow.Field) {
	t.Set.Findings.Add(t.findingsKey(), inference.Found(asOrigin(file), columns...))
}

// RecordNote is Record for the finding of a [format.Learner].
func (t *Tracker) RecordNote(file storage.Object, note string) {
	t.Set.Findings.Add(t.findingsKey(), inference.Finding{Origin: asOrigin(file), Note: note})
}

func asOrigin(file storage.Object) string { return fmt.Sprintf("%q %q", file.Path, file.Version) }

func originOf(finding inference.Finding) (file storage.Object) {
	_, _ = fmt.Sscanf(finding.Origin, "%q %q", &file.Path, &file.Version) // or else it is of no file
	return file
}

func isListed(listed *tableformat.Manifest, file storage.Object) bool {
	now, ok := listed.Find(file.Path)
	return ok && now.Version == file.Version
}

// recorded first drops the findings that have ended. The listing alone does not prove
// that, as another replica's may be newer.
func (t *Tracker) recorded(ctx context.Context, listed *tableformat.Manifest) []inference.Finding {
	t.Set.Findings.Forget(t.findingsKey(), func(finding inference.Finding) bool {
		return !isListed(listed, originOf(finding)) && t.Set.Store.HasMoved(ctx, originOf(finding))
	})
	return t.Set.Findings.Of(t.findingsKey())
}

func (t *Table) currentFindings() (findings []Finding) {
	for _, finding := range t.recorded {
		if file := originOf(finding); isListed(&t.Manifest, file) {
			findings = append(findings, Finding{file.Path, finding.Fields(), finding.Note})
		}
	}
	return findings
}

// lacksFindings reports whether any have come or gone since the version was made.
func (t *Table) lacksFindings() bool {
	return t.inferred && !slices.Equal(t.recorded, t.Tracker.Set.Findings.Of(t.Tracker.findingsKey()))
}
