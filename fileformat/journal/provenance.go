package journal

import (
	"context"
	"slices"

	"flightgate/internal/storage"
)

// Foreign returns those of the table's files that no commit added. It reads back
// from the view's entry for as long as any is unaccounted for.
func (v *View) Foreign(ctx context.Context, files []storage.Entry) ([]storage.Entry, error) {
	sizes := make(map[string]int64, len(files))
	for _, file := range files {
		sizes[file.Path] = file.Size
	}
	for newest := v.head.number; newest > 0 && len(sizes) > 0; newest -= workers {
		entries := make([]head, min(workers, newest))
		err := inParallel(ctx, len(entries), func(i int) (err error) {
			entries[i], err = v.journal.read(ctx, newest-int64(i))
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, each := range entries {
			for _, added := range each.Added {
				if name := v.journal.pathOf(added); each.Step == committed && sizes[name] == added.Size {
					delete(sizes, name)
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(file storage.Entry) bool {
		_, foreign := sizes[file.Path]
		return !foreign
	}), nil
}
