package main

import (
	"flightgate/catalog"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/fileformat"
)

// maxNoted keeps the notes after a statement from scrolling its result away.
const maxNoted = 20

// skipReport tells a user who has no server's banner which files were not read.
type skipReport struct {
	mounts []catalog.Mount
	told   map[[2]string]bool // by source and path
}

// print notes, once each, the files that the statements so far have passed over.
func (s *skipReport) print(c console) {
	fresh := 0
	for _, mount := range s.mounts {
		files, ok := mount.Source.(*fileformat.Source)
		if !ok {
			continue
		}
		for _, skip := range files.SkippedSoFar() {
			key := [2]string{mount.Name, skip.Path}
			if s.told[key] {
				continue
			}
			s.told[key] = true
			if fresh++; fresh <= maxNoted {
				c.notef("Skipped %s in %s: %s\n", output.Escape(skip.Path), mount.Name, output.Escape(skip.Reason))
			}
		}
	}
	if fresh > maxNoted {
		c.notef("Skipped %s more\n", output.Count(int64(fresh-maxNoted), "path"))
	}
}
