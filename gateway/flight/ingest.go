package flight

import (
	"cmp"
	"context"
	"maps"
	"strings"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"flightgate/internal/app"
	"flightgate/internal/write"
	"flightgate/pushdown"
)

// partitionOption is the ingest option that names a new table's partition columns.
const partitionOption = "partition_by"

func ingestWrite(ctx context.Context, client app.Client, command *pb.CommandStatementIngest) (change write.Statement, err error) {
	switch {
	case command.GetTemporary():
		return change, pushdown.Errorf(pushdown.Unimplemented, "temporary tables are not supported")
	case command.GetTable() == "":
		return change, invalid("the table to ingest into has no name")
	}
	settings, err := client.Settings(ctx)
	if err != nil {
		return change, err
	}
	place := settings.Place
	if catalog := command.GetCatalog(); catalog != "" && !pushdown.SameName(catalog, place.Catalog) {
		place.Catalog, place.Schema = catalog, ""
	}
	place.Schema = cmp.Or(command.GetSchema(), place.Schema)
	if place, err = client.Catalog().Complete(client.Principal(), place); err != nil {
		return change, err
	}
	change = write.Statement{Table: []string{place.Catalog, place.Schema, command.GetTable()}, Options: maps.Clone(command.GetOptions())}
	for column := range strings.FieldsFuncSeq(change.Options[partitionOption], func(r rune) bool { return r == ',' }) {
		change.PartitionBy = append(change.PartitionBy, strings.TrimSpace(column))
	}
	delete(change.Options, partitionOption)

	choices := command.GetTableDefinitionOptions()
	creates := choices.GetIfNotExist() == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_CREATE
	switch ifExists := choices.GetIfExists(); {
	case ifExists == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND && creates:
		change.Mode, change.IfExists = pushdown.Create, write.AppendInstead
	case ifExists == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND:
		change.Mode = pushdown.Append
	case ifExists == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_REPLACE:
		if change.Mode = pushdown.Replace; !creates {
			_, err = client.Catalog().Resolve(ctx, client.Principal(), place, change.Table...)
		}
	case creates:
		change.Mode = pushdown.Create
	default:
		err = invalid("the ingest neither creates the table nor appends to or replaces it")
	}
	return change, err
}
