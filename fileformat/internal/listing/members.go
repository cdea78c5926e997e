package listing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// sorting decides which of a table's candidates are its files.
type sorting struct {
	tableformat.Manifest
	declared bool   // the user gave the format
	example  string // a file of that format
}

// SniffsPerFolder bounds the search for a file that only its first bytes show to be data.
const SniffsPerFolder = 100

// Manifest sorts out the files of a format. If that is nil, the files decide.
func (f *Found) Manifest(ctx context.Context, of *format.Format) (*tableformat.Manifest, error) {
	candidates := f.files
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		if order := strings.Compare(a.Path, b.Path); order != 0 {
			return order
		}
		return strings.Compare(a.whyUnopened(), b.whyUnopened()) // a path that asks for the file wins
	})
	candidates = slices.CompactFunc(candidates, func(a, b candidate) bool { return a.Path == b.Path })
	var skipped []tableformat.Skipped
	candidates = slices.DeleteFunc(candidates, func(file candidate) bool {
		reason := file.whyUnopened()
		if reason == "" && !file.chosen && (of == nil || HasMagic(of)) && isDaskPart(file.Name) {
			reason = ReasonLeftover
		}
		if reason != "" {
			skipped = append(skipped, tableformat.Skipped{Path: file.Path, Reason: reason})
		}
		return reason != ""
	})
	found, err := f.lister.formatsOf(ctx, candidates)
	if err != nil {
		return nil, err
	}
	by := sorting{Manifest: tableformat.Manifest{Format: of, Skipped: skipped, Files: make([]storage.Entry, 0, len(candidates))}, declared: of != nil}
	if !by.declared {
		if err := by.elect(candidates, found); err != nil {
			return nil, err
		}
	}
	for i, file := range candidates {
		by.add(file, found[i])
	}
	return &by.Manifest, nil
}

// formatsOf opens only files whose names do not tell, and of Hive's bare names
// only enough to know the table.
func (l *Lister) formatsOf(ctx context.Context, candidates []candidate) ([]*format.Format, error) {
	found, bare := make([]*format.Format, len(candidates)), 0
	var doubtful []int
	for i, file := range candidates {
		found[i] = FormatByName(file.Name)
		switch {
		case file.Err != nil, found[i] != nil && len(candidates) > 1, HasMagic(found[i]):
		case IsBare(file.Name) && !file.besidePartitions:
			if bare++; bare <= SniffsPerFolder {
				doubtful = append(doubtful, i)
			}
		default:
			doubtful = append(doubtful, i)
		}
	}
	err := parallel.Each(ctx, l.Store.Workers(), len(doubtful), func(n int) error {
		var shown *format.Format
		i := doubtful[n]
		shown, candidates[i].Err = l.Store.Sniff(ctx, candidates[i].Object)
		found[i] = cmp.Or(shown, found[i])
		return nil
	})
	return found, err
}

// elect takes the format of the file that is most surely data.
func (by *sorting) elect(candidates []candidate, found []*format.Format) error {
	best := 0
	for i, file := range candidates {
		if rank := certainty(file, found[i]); rank > best {
			best, by.Format, by.example = rank, found[i], file.Path
		}
	}
	unknown := slices.IndexFunc(candidates, func(file candidate) bool {
		return file.chosen || !isDocument(file.Name) && FormatByName(file.Name) == nil
	})
	switch {
	case best > 1 || best == 1 && (unknown < 0 || candidates[unknown].chosen):
		return nil
	case unknown >= 0:
		return cmp.Or(candidates[unknown].Err, pushdown.Errorf(pushdown.FailedPrecondition,
			"%q is not Parquet and its name gives no format that is read; if it is CSV, JSON or text, set the option format",
			candidates[unknown].Path))
	}
	by.Format = formats.Default
	return nil
}

func certainty(file candidate, of *format.Format) int {
	switch {
	case of == nil:
		return 0
	case HasMagic(of):
		return 5
	case namedNote(file.Name):
		return 1
	case MayBeNote(file.Name):
		return 2
	case file.besidePartitions:
		return 3
	}
	return 4
}

func (by *sorting) add(file candidate, of *format.Format) {
	switch {
	case by.isStray(file, of):
		by.Skipped = append(by.Skipped, tableformat.Skipped{Path: file.Path, Reason: "not one of the table's " + by.Format.Name + " files"})
		return
	case file.Err == nil && !by.accepts(file, of):
		file.Err = by.mixed(file, of)
	}
	if by.Bucketed == "" && strings.Contains(file.Name, ".c000.") {
		if _, bucketed := partitioning.BucketOfFile(file.Name); bucketed {
			by.Bucketed = file.Name
		}
	}
	by.Files = append(by.Files, file.Entry)
}

// isStray reports whether a file is surely no data of the table.
func (by *sorting) isStray(file candidate, of *format.Format) bool {
	switch {
	case file.chosen || HasMagic(of) || file.Err != nil && !file.besidePartitions:
		return false
	case of == by.Format:
		return file.besidePartitions && namedNote(file.Name)
	case of != nil:
		return namedNote(file.Name) || HasMagic(by.Format) && MayBeNote(file.Name) ||
			file.besidePartitions && (extension(file.Name) == ".json" || MayBeNote(file.Name))
	case slices.Contains(unreadData, extension(file.Name)):
		return false
	case IsBare(file.Name):
		return file.besidePartitions && HasMagic(by.Format)
	}
	return isDocument(file.Name) || !by.declared || HasMagic(by.Format)
}

func (by *sorting) accepts(file candidate, of *format.Format) bool {
	switch {
	case of == by.Format:
		return true
	case of == nil:
		return !slices.Contains(unreadData, extension(file.Name)) && (by.declared || IsBare(file.Name))
	case !by.declared || HasMagic(of):
		return false
	}
	return file.chosen || slices.Contains(by.Format.AlsoReads, of.Name)
}

func (by *sorting) mixed(file candidate, of *format.Format) error {
	name := "of a format that is not read"
	if of != nil {
		name = of.Name
	}
	if by.declared {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"%q is %s, but the table's format is %s; move the file, or choose the files with a glob", file.Path, name, by.Format.Name)
	}
	return pushdown.Errorf(pushdown.FailedPrecondition,
		"the table mixes formats: %q is %s, but %q is %s; move one of them, or choose the files with a glob",
		by.example, by.Format.Name, file.Path, name)
}
