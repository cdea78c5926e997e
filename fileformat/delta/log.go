package delta

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const versionDigits = 20

// log is a listing of the log's folder.
type log struct {
	commits map[int64]storage.Entry
	// checkpoints are the complete ones, newest first.
	checkpoints []checkpoint
	// latest is the highest version that any file speaks of.
	latest int64
	hasV2  bool
}

type checkpoint struct {
	version int64
	parts   []storage.Entry
}

func listLog(ctx context.Context, table tableformat.Table) (log, error) {
	entries, err := table.Store.List(ctx, path.Join(table.Path, Format.Marker))
	type set struct {
		version int64
		parts   int
	}
	found, sets := log{commits: map[int64]storage.Entry{}, latest: -1}, map[set][]storage.Entry{}
	for _, entry := range entries {
		words := strings.Split(entry.Name, ".")
		version, err := strconv.ParseInt(words[0], 10, 64)
		if err != nil || version < 0 || len(words[0]) != versionDigits || entry.Folder {
			continue
		}
		switch kind := strings.Join(words[1:], "."); {
		case kind == "json":
			found.commits[version] = entry
		case kind == "checkpoint.parquet":
			sets[set{version, 0}] = []storage.Entry{entry}
		case len(words) == 5 && words[1] == "checkpoint" && words[4] == "parquet":
			if parts, err := strconv.Atoi(words[3]); err == nil && parts > 0 {
				sets[set{version, parts}] = append(sets[set{version, parts}], entry)
			}
		case len(words) == 4 && words[1] == "checkpoint" && (words[3] == "parquet" || words[3] == "json"):
			found.hasV2 = true
		case kind != "crc":
			continue
		}
		found.latest = max(found.latest, version)
	}
	for key, parts := range sets {
		if len(parts) == max(key.parts, 1) {
			found.checkpoints = append(found.checkpoints, checkpoint{key.version, parts})
		}
	}
	slices.SortFunc(found.checkpoints, func(a, b checkpoint) int {
		return cmp.Or(cmp.Compare(b.version, a.version), len(a.parts)-len(b.parts))
	})
	return found, err
}

// after returns every commit that follows a version, in order.
func (l log) after(version int64) (commits []storage.Entry, err error) {
	for version < l.latest {
		version++
		commit, ok := l.commits[version]
		switch {
		case !ok && l.hasV2:
			return nil, unsupported("v2Checkpoint")
		case !ok:
			return nil, pushdown.Errorf(pushdown.DataLoss,
				"the Delta log reaches version %d but lacks %s; restore that commit", l.latest, commitName(version))
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

func commitName(version int64) string { return fmt.Sprintf("%0*d.json", versionDigits, version) }
