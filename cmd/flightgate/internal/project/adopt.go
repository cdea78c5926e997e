package project

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"flightgate/internal/state"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// Before projects had folders of their own, every server kept its views and
// streams in the root. They do not record whose they are, so a project adopts
// those that its sources show to be its own.

const viewsShelf = "views"

// lister returns the tables of a project's sources, and whether all of those answered.
type lister func() (tables []pushdown.TableName, complete bool)

// item is a view or a stream, with what it tells of the data that it was made on.
type item struct {
	// name is that of a view's file, or a stream's own.
	name     string
	isStream bool
	// catalog is folded. It is empty if the item is damaged.
	catalog string
	// tables and paths are what it reads, and view what it is called if it is one.
	tables, paths []string
	view          string
	origin        origin
}

func itemsIn(path string) (items []item, err error) {
	folder := state.At(path)
	views, err := folder.Documents(viewsShelf)
	if err != nil {
		return nil, err
	}
	for name, document := range views {
		var stored struct {
			View struct {
				Place      struct{ Catalog string }
				Name, SQL  string
				Definition struct{ Paths []string }
			}
		}
		_ = json.Unmarshal(document.Content, &stored) // a damaged one tells nothing
		view := stored.View
		items = append(items, item{
			name: name, view: view.Name, catalog: pushdown.FoldName(view.Place.Catalog),
			tables: statement.Tables(view.SQL), paths: view.Definition.Paths,
		})
	}
	streams, err := folder.Streams()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, name := range streams {
		items = append(items, streamItem(name, folder.Stream(name)))
	}
	return items, nil
}

func streamItem(name string, dir *state.StreamDir) item {
	var stored struct {
		Query struct{ Source struct{ Name []string } }
	}
	found := item{name: name, isStream: true}
	entries, _ := dir.Log("definition").Entries()
	if len(entries) > 0 && json.Unmarshal(entries[0], &stored) == nil && len(stored.Query.Source.Name) == 3 {
		source := stored.Query.Source.Name
		found.catalog, found.tables = pushdown.FoldName(source[0]), source[2:]
		found.origin = readOrigin(dir.Log("source"), source[1], source[2])
	}
	return found
}

// move leaves a stream that another process runs, and never replaces anything.
func (i item) move(from, to *state.Folder) (err error) {
	if i.isStream {
		err = from.MoveStream(i.name, to)
	} else {
		err = from.MoveDocument(viewsShelf, i.name, to)
	}
	if errors.Is(err, state.ErrLocked) || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// verdict says whether an item is a project's.
type verdict int

const (
	foreign  verdict = iota // a stream of other files
	unlikely                // it reads nothing that the project has
	unknown
	likely  // it reads a table or path that the project has
	certain // a stream of files that the project has
)

// shareOf picks the items that are this project's. Names prove little, so an item
// that is not certain goes by the others in its catalog, and only to a new project.
func (s Start) shareOf(all []item, isNew bool, list lister) (share []item) {
	verdicts, seen := make([]verdict, len(all)), map[string]map[verdict]bool{}
	for i, each := range all {
		if seen[each.catalog] == nil {
			seen[each.catalog] = map[verdict]bool{}
		}
		verdicts[i] = s.judge(each, all, list)
		seen[each.catalog][verdicts[i]] = true
	}
	for i, each := range all {
		has := seen[each.catalog]
		byNames := isNew && !has[foreign] && (has[likely] || !has[unlikely])
		if verdicts[i] >= unknown && (has[certain] || byNames) {
			share = append(share, each)
		}
	}
	return share
}

func (s Start) judge(each item, all []item, list lister) verdict {
	place := s.Sources[each.catalog]
	switch {
	case each.catalog == "":
		return unknown
	case place == "":
		return foreign
	case each.origin.isOf(place):
		return certain
	case each.origin.location != 0:
		return foreign
	}
	result := unknown
	for _, path := range each.paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(place, path)
		}
		if found, _ := filepath.Glob(path); found != nil {
			return likely
		} else if filepath.IsAbs(place) && !strings.Contains(path, "**") && !strings.Contains(path, "{") {
			result = unlikely
		}
	}
	for _, table := range each.tables {
		if slices.ContainsFunc(all, func(other item) bool { return pushdown.SameName(other.view, table) }) {
			continue // a view of a view tells nothing
		}
		switch tables, complete := list(); {
		case slices.ContainsFunc(tables, func(name pushdown.TableName) bool { return pushdown.SameName(name.Table, table) }):
			return likely
		case !complete:
			return unknown
		}
		result = unlikely
	}
	return result
}
