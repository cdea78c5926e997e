package fileformat

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"flightgate/fileformat/hive"
	"flightgate/fileformat/internal/listing"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// A schema is a top folder that holds tables. One that CREATE SCHEMA made also holds
// a marker, so that it exists without any, on S3 too.

var _ pushdown.SchemaLister = (*Source)(nil)

// EmptySchemas implements [pushdown.SchemaLister].
func (s *Source) EmptySchemas(ctx context.Context) ([]string, error) {
	found, err := s.names.Get(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(found.schemas)), nil
}

func (t *transaction) EmptySchemas(ctx context.Context) ([]string, error) {
	return t.source.EmptySchemas(ctx)
}

// schemaFolder finds a schema's folder, and how its name is spelt. Both are empty if there is none.
func (d *directory) schemaFolder(name string) (folder, spelt string) {
	if pushdown.SameName(name, mainSchema) {
		return storage.Root, mainSchema
	}
	consider := func(schema, at string) {
		if pushdown.SameName(schema, name) && (spelt == "" || schema == name) {
			folder, spelt = at, schema
		}
	}
	for _, at := range d.tables {
		if at.Path != "" {
			consider(at.Name.Schema, path.Dir(at.Path))
		}
	}
	for _, schema := range slices.Sorted(maps.Keys(d.schemas)) {
		consider(schema, d.schemas[schema])
	}
	return folder, spelt
}

// freshNames lists the source for a statement on its schemas.
func (t *transaction) freshNames(ctx context.Context) (*directory, error) {
	if !t.options.OneStatement {
		return nil, errStandsAlone
	}
	t.source.names.Expire()
	return t.source.names.Get(ctx)
}

func (t *transaction) CreateSchema(ctx context.Context, name string) error {
	found, err := t.freshNames(ctx)
	if err != nil {
		return err
	}
	exists := pushdown.Errorf(pushdown.AlreadyExists, "schema %q already exists", name)
	if folder, _ := found.schemaFolder(name); folder != "" || found.hasSchema(name) {
		return exists
	}
	if _, err := t.source.newLocation(found, pushdown.TableName{Schema: name, Table: "any"}); err != nil {
		return err
	}
	t.afterCommit = append(t.afterCommit, func(ctx context.Context) error {
		store := t.source.plain.Journals
		if err := store.MakeFolder(ctx, name); err != nil {
			return err
		}
		marker, err := store.Create(ctx, path.Join(name, listing.SchemaMarker))
		if pushdown.CodeOf(err) == pushdown.AlreadyExists {
			return exists
		} else if err != nil {
			return err
		}
		return cmp.Or(marker.Close(), store.Sync(ctx, name), store.Sync(ctx, storage.Root))
	})
	return nil
}

func (t *transaction) DropSchema(ctx context.Context, name string, tables []pushdown.TableName) error {
	found, err := t.freshNames(ctx)
	if err != nil {
		return err
	}
	folder, spelt := found.schemaFolder(name)
	switch {
	case folder == storage.Root:
		return pushdown.Errorf(pushdown.FailedPrecondition, "schema %q is the source's own folder, and cannot be dropped", name)
	case folder == "" && !found.hasSchema(name):
		return pushdown.Errorf(pushdown.NotFound, "schema %q does not exist", name)
	}
	for _, at := range found.tables {
		if at.Name.Schema == cmp.Or(spelt, name) && !slices.Contains(tables, at.Name) {
			return schemaHolds(name, at.Name.Table)
		}
	}
	for i := 0; err == nil && i < len(tables); i++ {
		err = t.DropTable(ctx, tables[i], false)
	}
	if err == nil {
		err = t.checkEmptied(ctx, name, folder)
	}
	if err != nil {
		_ = t.Close() // as some of the tables may be dropped; what it leaves, recovery removes
		return err
	}
	t.afterCommit = append(t.afterCommit, func(ctx context.Context) error {
		store := t.source.plain.Journals
		if err := store.Remove(ctx, path.Join(folder, listing.SchemaMarker)); err != nil {
			return err
		}
		return cmp.Or(store.Sync(ctx, folder), store.RemoveFolder(ctx, folder), store.Sync(ctx, storage.Root))
	})
	return nil
}

// checkEmptied allows a schema's folder only hidden files, and the journals of dropped tables.
func (t *transaction) checkEmptied(ctx context.Context, schema, folder string) error {
	held, err := t.source.lister.List(ctx, folder)
	if err != nil {
		return err
	}
	for _, entry := range slices.Concat(held.Files, held.Hidden, held.Folders) {
		if p := t.folders[entry.Path]; p != nil && p.draft.Absent() {
			continue
		}
		if entry.Folder {
			inside, err := t.source.lister.List(ctx, entry.Path)
			if err != nil && pushdown.CodeOf(err) != pushdown.NotFound {
				return err
			}
			if state, left := t.source.plain.StateOf(ctx, entry.Path, inside); state == hive.Absent && len(left) == 0 {
				continue
			}
		}
		return schemaHolds(schema, entry.Name)
	}
	return nil
}

func schemaHolds(schema, name string) error {
	return pushdown.Errorf(pushdown.FailedPrecondition, "schema %q still holds %q; drop or move that first", schema, name)
}
