package journal

import (
	"context"
	"slices"

	"flightgate/internal/parallel"
	"flightgate/internal/storage"
)

// Foreign returns those of the table's files that no commit added as they are now.
// It reads back from the view's entry for as long as any is unaccounted for.
func (v *View) Foreign(ctx context.Context, files []storage.Entry) ([]storage.Entry, error) {
	unknown := make(map[string]storage.Object, len(files))
	for _, file := range files {
		unknown[file.Path] = file.Object
	}
	for newest := v.head.number; newest > 0 && len(unknown) > 0; newest -= workers {
		entries := make([]head, min(workers, newest))
		err := parallel.Each(ctx, workers, len(entries), func(i int) (err error) {
			entries[i], err = v.journal.read(ctx, newest-int64(i))
			return err
		})
		if err != nil {
			return nil, err
		}
		if newest == v.head.number {
			entries[0].entry = v.state
		}
		for _, each := range entries {
			for _, added := range each.knownIn(v.identity, each.Added) {
				if name := v.journal.pathOf(added); each.Step == committed && !added.Foreign && added.is(unknown[name]) {
					delete(unknown, name)
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(file storage.Entry) bool {
		_, foreign := unknown[file.Path]
		return !foreign
	}), nil
}
