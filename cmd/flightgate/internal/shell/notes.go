package shell

import (
	"fmt"

	"flightgate/catalog"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/fileformat"
)

// maxNoted keeps the notes after a statement from scrolling its result away.
const maxNoted = 20

// notes tells the user of query, once each, which files were not read.
type notes struct {
	// mounts are the sources of a gateway in this process. They know more than a plan's
	// warnings do: also the files that are in no table.
	mounts  []catalog.Mount
	pending []string
	told    map[string]bool
}

func (n *notes) add(note string) {
	if n.told == nil {
		n.told = map[string]bool{}
	}
	if !n.told[note] {
		n.told[note], n.pending = true, append(n.pending, note)
	}
}

func (n *notes) addWarning(warning string) {
	if n.mounts == nil {
		n.add("Warning: " + warning)
	}
}

func (n *notes) print(c terminal.Console) {
	for _, mount := range n.mounts {
		if files, ok := mount.Source.(*fileformat.Source); ok {
			for _, skip := range files.SkippedSoFar() {
				n.add(fmt.Sprintf("Skipped %s in %s: %s", skip.Path, mount.Name, skip.Reason))
			}
		}
	}
	for _, note := range n.pending[:min(len(n.pending), maxNoted)] {
		c.Notef("%s\n", output.Escape(note))
	}
	if more := len(n.pending) - maxNoted; more > 0 {
		c.Notef("and %d more; \"flightgate check\" lists every skipped file\n", more)
	}
	n.pending = nil
}
