package fileformat

import (
	"errors"
	"path"
	"slices"
	"strings"

	"flightgate/fileformat/delta"
	"flightgate/fileformat/journal"
	"flightgate/internal/storage"
	"flightgate/partitioning"
)

// leftover is how surely a name is that of a copy, or of a file that is not
// finished. Only the name decides: if its neighbours did, deleting a file would
// turn its backup into data.
type leftover int

const (
	ordinary leftover = iota
	suffixed          // something follows the format's extension, as in a.csv.1
	marked            // it ends as editors, browsers and copying tools end theirs
)

var (
	leftoverEndings = []string{
		"bak", "bk", "bkp", "backup", "old", "orig", "save", "swp", "tmp", "temp",
		"part", "partial", "filepart", "crdownload", "download", "opdownload", "inprogress", "incomplete", "pending", "uploading",
	}
	// codecs may follow a format's extension in the name of a data file.
	codecs = slices.Concat(compressions, unreadData, []string{".br", ".brotli"})
)

func leftoverOf(name string) leftover {
	name = strings.ToLower(name)
	switch {
	case strings.HasSuffix(name, "~"), strings.HasPrefix(name, "~$"), strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#"):
		return marked
	case formatByName(name) != "", isDaskPart(name):
		return ordinary
	case slices.Contains(codecs, path.Ext(name)):
		return leftoverOf(strings.TrimSuffix(name, path.Ext(name)))
	}
	// Writers number their parts as in a.csv-00000-of-00002, so a - or _ needs a word.
	if at := strings.LastIndexAny(name, ".-_"); at >= 0 && slices.Contains(leftoverEndings, name[at+1:]) &&
		(name[at] == '.' || formatByName(name[:at]) != "") {
		return marked
	}
	for at, r := range name { // as in a.csv.1, "a.csv (1)" and a.csv:Zone.Identifier
		if strings.ContainsRune(". (:", r) && formatByName(name[:at]) != "" {
			return suffixed
		}
	}
	return ordinary
}

// isDaskPart picks 0.part and 1.part, which are data only where the format is given as text.
func isDaskPart(name string) bool {
	number, found := strings.CutSuffix(strings.ToLower(name), ".part")
	return found && partitioning.IsNumbered(number)
}

// leftoverIn never takes a partition's folder for one, as its name ends in a value.
func leftoverIn(entry storage.Entry) leftover {
	if entry.Folder && strings.Contains(entry.Name, "=") {
		return ordinary
	}
	return leftoverOf(entry.Name)
}

// withoutBackupFolders keeps a copy saved inside a table from making it a schema.
func (c contents) withoutBackupFolders() contents {
	c.folders = slices.DeleteFunc(slices.Clone(c.folders), func(folder storage.Entry) bool { return leftoverIn(folder) > ordinary })
	return c
}

// hasSuffixed picks the folders without data that are tables all the same, so that a
// query learns why it gets no rows from x.parquet.0 and x.parquet.1.
func (c contents) hasSuffixed() bool {
	return len(c.folders) == 0 && slices.ContainsFunc(c.files, func(file storage.Entry) bool { return leftoverIn(file) == suffixed })
}

// asksFor returns the leftovers that a glob spells out, as *.bak and *.csv.* do.
func (g glob) asksFor() (most leftover) {
	for _, segment := range g.segments {
		most = max(most, leftoverOf(segment))
	}
	return most
}

const (
	isLeftover = "named as a backup or a temporary file; to read it, rename it or give its path"
	isHidden   = "its name is hidden; to read it, rename it"
	isDatabase = "belongs to a SQLite source"
	isRemnant  = "in the folder of a dropped table; to read it, move it"
)

// bookkeeping starts the names of the folders where writers keep logs and uncommitted files.
var bookkeeping = []string{
	journal.Folder, delta.LogFolder, "_spark_metadata", "_temporary", "_tmp", "_task_tmp", "_impala_insert_staging", "_checkpoint", "__",
}

// mayHideData picks the hidden names that are worth reporting.
func mayHideData(entry storage.Entry) bool {
	startsWith := func(prefix string) bool { return strings.HasPrefix(entry.Name, prefix) }
	if entry.Folder {
		return startsWith("_") && !slices.ContainsFunc(bookkeeping, startsWith)
	}
	return formatByName(entry.Name) != "" && !mayBeNote(entry.Name) && !startsWith("._")
}

// hiddenCandidate is only reported, so a folder is not gone into.
func hiddenCandidate(entry storage.Entry) candidate {
	entry.Folder = false
	return candidate{Entry: entry, hidden: true}
}

// whyUnopened gives the reason, if any, to skip a file without a look inside.
func (file candidate) whyUnopened() string {
	switch {
	case errors.Is(file.Err, storage.ErrDatabase) && !file.named:
		return isDatabase
	case file.hidden:
		return isHidden
	case file.leftover:
		return isLeftover
	}
	return ""
}
