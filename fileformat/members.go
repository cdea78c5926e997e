package fileformat

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// sorting decides which of a table's candidates are its files. In doubt one is:
// a query that fails by name is better than rows that go missing.
type sorting struct {
	listing
	declared bool   // the user gave the format
	example  string // a file of that format
}

func (s *Source) sortOut(ctx context.Context, candidates []candidate, format string) (listing, error) {
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		if order := strings.Compare(a.Path, b.Path); order != 0 {
			return order
		}
		return strings.Compare(a.whyUnopened(), b.whyUnopened()) // a path that asks for the file wins
	})
	candidates = slices.CompactFunc(candidates, func(a, b candidate) bool { return a.Path == b.Path })
	var skipped []Skipped
	candidates = slices.DeleteFunc(candidates, func(file candidate) bool {
		reason := file.whyUnopened()
		if reason == "" && !file.chosen && (format == "" || format == formatParquet) && isDaskPart(file.Name) {
			reason = isLeftover
		}
		if reason != "" {
			skipped = append(skipped, Skipped{file.Path, reason})
		}
		return reason != ""
	})
	formats, err := s.formatsOf(ctx, candidates)
	if err != nil {
		return listing{}, err
	}
	by := sorting{listing: listing{format: format, skipped: skipped, files: make([]storage.Entry, 0, len(candidates))}, declared: format != ""}
	if !by.declared {
		if err := by.elect(candidates, formats); err != nil {
			return listing{}, err
		}
	}
	for i, file := range candidates {
		by.add(file, formats[i])
	}
	return by.listing, nil
}

// formatsOf opens only files whose names do not tell, and of Hive's bare names
// only enough to know the table.
func (s *Source) formatsOf(ctx context.Context, candidates []candidate) ([]string, error) {
	formats, bare := make([]string, len(candidates)), 0
	var doubtful []int
	for i, file := range candidates {
		formats[i] = formatByName(file.Name)
		switch {
		case file.Err != nil, formats[i] != "" && len(candidates) > 1, formats[i] == formatParquet:
		case isBare(file.Name) && !file.besidePartitions:
			if bare++; bare <= sniffsPerFolder {
				doubtful = append(doubtful, i)
			}
		default:
			doubtful = append(doubtful, i)
		}
	}
	_, err := inParallel(ctx, doubtful, func(i int) (ok bool, _ error) {
		if ok, candidates[i].Err = s.startsAsParquet(ctx, candidates[i].Entry); ok {
			formats[i] = formatParquet
		}
		return ok, nil
	})
	return formats, err
}

// elect takes the format of the file that is most surely data.
func (by *sorting) elect(candidates []candidate, formats []string) error {
	best := 0
	for i, file := range candidates {
		if rank := certainty(file, formats[i]); rank > best {
			best, by.format, by.example = rank, formats[i], file.Path
		}
	}
	unknown := slices.IndexFunc(candidates, func(file candidate) bool {
		return file.chosen || !isDocument(file.Name) && formatByName(file.Name) == ""
	})
	switch {
	case best > 1 || best == 1 && (unknown < 0 || candidates[unknown].chosen):
		return nil
	case unknown >= 0:
		return cmp.Or(candidates[unknown].Err, pushdown.Errorf(pushdown.FailedPrecondition,
			"%q is not Parquet and its name gives no format that is read; if it is CSV, JSON or text, set the option format",
			candidates[unknown].Path))
	}
	by.format = formatParquet
	return nil
}

func certainty(file candidate, format string) int {
	switch {
	case format == "":
		return 0
	case format == formatParquet:
		return 5
	case namedNote(file.Name):
		return 1
	case mayBeNote(file.Name):
		return 2
	case file.besidePartitions:
		return 3
	}
	return 4
}

func (by *sorting) add(file candidate, format string) {
	switch {
	case by.isStray(file, format):
		by.skipped = append(by.skipped, Skipped{file.Path, "not one of the table's " + by.format + " files"})
		return
	case file.Err == nil && !by.accepts(file, format):
		file.Err = by.mixed(file, format)
	}
	by.files = append(by.files, file.Entry)
}

// isStray reports whether a file is surely no data of the table.
func (by *sorting) isStray(file candidate, format string) bool {
	switch {
	case file.chosen || format == formatParquet || file.Err != nil && !file.besidePartitions:
		return false
	case format == by.format:
		return file.besidePartitions && namedNote(file.Name)
	case format != "":
		return namedNote(file.Name) || by.format == formatParquet && mayBeNote(file.Name) ||
			file.besidePartitions && (extension(file.Name) == ".json" || mayBeNote(file.Name))
	case slices.Contains(unreadData, extension(file.Name)):
		return false
	case isBare(file.Name):
		return file.besidePartitions && by.format == formatParquet
	}
	return isDocument(file.Name) || !by.declared || by.format == formatParquet
}

func (by *sorting) accepts(file candidate, format string) bool {
	switch {
	case format == by.format:
		return true
	case format == "":
		return !slices.Contains(unreadData, extension(file.Name)) && (by.declared || isBare(file.Name))
	case !by.declared || format == formatParquet:
		return false
	}
	// Delimited rows are saved under any of these extensions.
	return file.chosen || by.format != formatParquet && (format != formatJSON || by.format == formatText)
}

func (by *sorting) mixed(file candidate, format string) error {
	format = cmp.Or(format, "of a format that is not read")
	if by.declared {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"%q is %s, but the table's format is %s; move the file, or choose the files with a glob", file.Path, format, by.format)
	}
	return pushdown.Errorf(pushdown.FailedPrecondition,
		"the table mixes formats: %q is %s, but %q is %s; move one of them, or choose the files with a glob",
		by.example, by.format, file.Path, format)
}
