package flight

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"flightgate/internal/app"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
)

const (
	none        = int32(0)
	unlimited   = int64(0)
	ignoresCase = int32(pb.SqlSupportedCaseSensitivity_SQL_CASE_SENSITIVITY_CASE_INSENSITIVE)
)

var (
	// keywords are the reserved words that SQL:2003 lacks.
	keywords = strings.Fields(`ANALYSE ANALYZE ANTI ASOF GLOB ILIKE ISNULL LAMBDA LIMIT NOTNULL OFFSET PIVOT
		PIVOT_LONGER PIVOT_WIDER POSITIONAL QUALIFY RETURNING SEMI SHOW SUMMARIZE UNPACK UNPIVOT VARIADIC VERBOSE`)

	// escapeFunctions are those that JDBC's {fn ...} may call. Escapes are not supported.
	escapeFunctions = []string{}
)

// sqlInfo is what the server says of itself. JDBC throws unless each value has
// exactly the Go type given here.
var sqlInfo = map[pb.SqlInfo]any{
	pb.SqlInfo_FLIGHT_SQL_SERVER_NAME:              "Flightgate",
	pb.SqlInfo_FLIGHT_SQL_SERVER_ARROW_VERSION:     arrow.PkgVersion,
	pb.SqlInfo_FLIGHT_SQL_SERVER_SQL:               true,
	pb.SqlInfo_FLIGHT_SQL_SERVER_SUBSTRAIT:         false,
	pb.SqlInfo_FLIGHT_SQL_SERVER_CANCEL:            true,
	pb.SqlInfo_FLIGHT_SQL_SERVER_STATEMENT_TIMEOUT: none,

	pb.SqlInfo_SQL_DDL_CATALOG:               false,
	pb.SqlInfo_SQL_IDENTIFIER_CASE:           ignoresCase,
	pb.SqlInfo_SQL_IDENTIFIER_QUOTE_CHAR:     `"`,
	pb.SqlInfo_SQL_QUOTED_IDENTIFIER_CASE:    ignoresCase,
	pb.SqlInfo_SQL_ALL_TABLES_ARE_SELECTABLE: true,
	pb.SqlInfo_SQL_NULL_ORDERING:             int32(pb.SqlNullOrdering_SQL_NULLS_SORTED_AT_END),
	pb.SqlInfo_SQL_KEYWORDS:                  keywords,
	pb.SqlInfo_SQL_NUMERIC_FUNCTIONS:         escapeFunctions,
	pb.SqlInfo_SQL_STRING_FUNCTIONS:          escapeFunctions,
	pb.SqlInfo_SQL_SYSTEM_FUNCTIONS:          escapeFunctions,
	pb.SqlInfo_SQL_DATETIME_FUNCTIONS:        escapeFunctions,
	pb.SqlInfo_SQL_SEARCH_STRING_ESCAPE:      `\`,
	pb.SqlInfo_SQL_EXTRA_NAME_CHARACTERS:     "$",

	pb.SqlInfo_SQL_SUPPORTS_COLUMN_ALIASING:                   true,
	pb.SqlInfo_SQL_NULL_PLUS_NULL_IS_NULL:                     true,
	pb.SqlInfo_SQL_SUPPORTS_CONVERT:                           map[int32][]int32{},
	pb.SqlInfo_SQL_SUPPORTS_TABLE_CORRELATION_NAMES:           true,
	pb.SqlInfo_SQL_SUPPORTS_DIFFERENT_TABLE_CORRELATION_NAMES: false,
	pb.SqlInfo_SQL_SUPPORTS_EXPRESSIONS_IN_ORDER_BY:           true,
	pb.SqlInfo_SQL_SUPPORTS_ORDER_BY_UNRELATED:                true,
	pb.SqlInfo_SQL_SUPPORTED_GROUP_BY:                         int32(0b11), // unrelated, beyond the select list
	pb.SqlInfo_SQL_SUPPORTS_LIKE_ESCAPE_CLAUSE:                true,
	pb.SqlInfo_SQL_SUPPORTS_NON_NULLABLE_COLUMNS:              false,
	pb.SqlInfo_SQL_SUPPORTED_GRAMMAR:                          int32(0b11), // minimum, core
	pb.SqlInfo_SQL_ANSI92_SUPPORTED_LEVEL:                     int32(0b1),  // entry
	pb.SqlInfo_SQL_SUPPORTS_INTEGRITY_ENHANCEMENT_FACILITY:    false,
	pb.SqlInfo_SQL_OUTER_JOINS_SUPPORT_LEVEL:                  int32(0b110), // limited, full; JDBC reads a mask
	pb.SqlInfo_SQL_SCHEMA_TERM:                                "schema",
	pb.SqlInfo_SQL_PROCEDURE_TERM:                             "procedure",
	pb.SqlInfo_SQL_CATALOG_TERM:                               "catalog",
	pb.SqlInfo_SQL_CATALOG_AT_START:                           true,
	pb.SqlInfo_SQL_SCHEMAS_SUPPORTED_ACTIONS:                  none,
	pb.SqlInfo_SQL_CATALOGS_SUPPORTED_ACTIONS:                 none,
	pb.SqlInfo_SQL_SUPPORTED_POSITIONED_COMMANDS:              none,
	pb.SqlInfo_SQL_SELECT_FOR_UPDATE_SUPPORTED:                false,
	pb.SqlInfo_SQL_STORED_PROCEDURES_SUPPORTED:                false,
	pb.SqlInfo_SQL_SUPPORTED_SUBQUERIES:                       int32(0b1111), // comparisons, EXISTS, IN, quantified
	pb.SqlInfo_SQL_CORRELATED_SUBQUERIES_SUPPORTED:            true,
	pb.SqlInfo_SQL_SUPPORTED_UNIONS:                           int32(0b11), // UNION, UNION ALL

	pb.SqlInfo_SQL_MAX_BINARY_LITERAL_LENGTH:   unlimited,
	pb.SqlInfo_SQL_MAX_CHAR_LITERAL_LENGTH:     unlimited,
	pb.SqlInfo_SQL_MAX_COLUMN_NAME_LENGTH:      unlimited,
	pb.SqlInfo_SQL_MAX_COLUMNS_IN_GROUP_BY:     unlimited,
	pb.SqlInfo_SQL_MAX_COLUMNS_IN_INDEX:        unlimited,
	pb.SqlInfo_SQL_MAX_COLUMNS_IN_ORDER_BY:     unlimited,
	pb.SqlInfo_SQL_MAX_COLUMNS_IN_SELECT:       unlimited,
	pb.SqlInfo_SQL_MAX_COLUMNS_IN_TABLE:        unlimited,
	pb.SqlInfo_SQL_MAX_CONNECTIONS:             unlimited,
	pb.SqlInfo_SQL_MAX_CURSOR_NAME_LENGTH:      unlimited,
	pb.SqlInfo_SQL_MAX_INDEX_LENGTH:            unlimited,
	pb.SqlInfo_SQL_DB_SCHEMA_NAME_LENGTH:       unlimited,
	pb.SqlInfo_SQL_MAX_PROCEDURE_NAME_LENGTH:   unlimited,
	pb.SqlInfo_SQL_MAX_CATALOG_NAME_LENGTH:     unlimited,
	pb.SqlInfo_SQL_MAX_ROW_SIZE:                unlimited,
	pb.SqlInfo_SQL_MAX_STATEMENTS:              unlimited,
	pb.SqlInfo_SQL_MAX_TABLE_NAME_LENGTH:       unlimited,
	pb.SqlInfo_SQL_MAX_TABLES_IN_SELECT:        unlimited,
	pb.SqlInfo_SQL_MAX_USERNAME_LENGTH:         unlimited,
	pb.SqlInfo_SQL_MAX_ROW_SIZE_INCLUDES_BLOBS: true,

	pb.SqlInfo_SQL_DATA_DEFINITION_CAUSES_TRANSACTION_COMMIT:    false,
	pb.SqlInfo_SQL_DATA_DEFINITIONS_IN_TRANSACTIONS_IGNORED:     false,
	pb.SqlInfo_SQL_SUPPORTED_RESULT_SET_TYPES:                   int32(0b10), // forward only
	pb.SqlInfo_SQL_SAVEPOINTS_SUPPORTED:                         false,
	pb.SqlInfo_SQL_NAMED_PARAMETERS_SUPPORTED:                   false,
	pb.SqlInfo_SQL_LOCATORS_UPDATE_COPY:                         false,
	pb.SqlInfo_SQL_STORED_FUNCTIONS_USING_CALL_SYNTAX_SUPPORTED: false,

	pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_UNSPECIFIED:        none,
	pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_FORWARD_ONLY:       int32(0b10), // read only
	pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_SCROLL_SENSITIVE:   none,
	pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_SCROLL_INSENSITIVE: none,
}

// transactionInfo is the same whether or not any source takes writes, since a reload may
// change that while a client stays connected. Apache's JDBC driver is told of none, as it never
// sends a commit or a rollback.
func transactionInfo(client app.Client, idle time.Duration) map[pb.SqlInfo]any {
	support, isolation := pb.SqlSupportedTransaction_SQL_SUPPORTED_TRANSACTION_TRANSACTION, pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_READ_COMMITTED
	if client.IsJava() {
		support, isolation = pb.SqlSupportedTransaction_SQL_SUPPORTED_TRANSACTION_NONE, pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_NONE
	}
	return map[pb.SqlInfo]any{
		pb.SqlInfo_FLIGHT_SQL_SERVER_TRANSACTION:                   int32(support),
		pb.SqlInfo_FLIGHT_SQL_SERVER_TRANSACTION_TIMEOUT:           int32(min(max(idle.Milliseconds(), 1), math.MaxInt32)),
		pb.SqlInfo_FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED: !client.IsJava() && client.Catalog().HasWritable(),
		pb.SqlInfo_SQL_TRANSACTIONS_SUPPORTED:                      !client.IsJava(),
		pb.SqlInfo_SQL_DEFAULT_TRANSACTION_ISOLATION:               int64(isolation),
		pb.SqlInfo_SQL_SUPPORTED_TRANSACTIONS_ISOLATION_LEVELS:     int32(1) << isolation,
	}
}

// sqlInfoRows answers the ids it knows, or with none given lists them.
func (s *service) sqlInfoRows(client app.Client, ids []uint32) (rows []row) {
	known, writable := maps.Clone(sqlInfo), client.Catalog().HasWritable()
	maps.Copy(known, transactionInfo(client, s.app.Limits().TransactionIdle))
	known[pb.SqlInfo_FLIGHT_SQL_SERVER_VERSION] = s.app.Version
	known[pb.SqlInfo_SQL_MAX_STATEMENT_LENGTH] = s.app.Limits().SQLLength
	known[pb.SqlInfo_FLIGHT_SQL_SERVER_READ_ONLY] = !writable
	known[pb.SqlInfo_FLIGHT_SQL_SERVER_BULK_INGESTION] = writable
	known[pb.SqlInfo_SQL_DDL_TABLE], known[pb.SqlInfo_SQL_DDL_SCHEMA] = writable, writable
	known[pb.SqlInfo_SQL_BATCH_UPDATES_SUPPORTED] = writable
	if len(ids) == 0 {
		// Older JDBC drivers fail on an id that is newer than they are.
		delete(known, pb.SqlInfo_FLIGHT_SQL_SERVER_BULK_INGESTION)
		delete(known, pb.SqlInfo_FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED)
	}
	for _, id := range slices.Sorted(maps.Keys(known)) {
		if len(ids) == 0 || slices.Contains(ids, uint32(id)) {
			rows = append(rows, row{uint32(id), unionValue(known[id])})
		}
	}
	return rows
}

// unionValue pairs a value with its member of SqlInfo's union.
func unionValue(value any) []any {
	switch value := value.(type) {
	case string:
		return []any{0, value}
	case bool:
		return []any{1, value}
	case int64:
		return []any{2, value}
	case int32:
		return []any{3, value}
	case []string:
		return []any{4, value}
	}
	entries := []map[string]any{}
	for key, list := range value.(map[int32][]int32) {
		entries = append(entries, map[string]any{"key": key, "value": list})
	}
	return []any{5, entries}
}
