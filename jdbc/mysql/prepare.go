package mysql

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"reflect"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// The server describes a statement's columns as it prepares it, and the driver drops them. No
// statement gives them instead: even under LIMIT 0, the optimizer runs a subquery of one row.
// So this sends the one command itself, on the socket that the driver has opened and secured.

const (
	prepareCommand = 0x16
	errorPacket    = 0xff
	longestPacket  = 1<<24 - 1
	binaryCharset  = 63

	unsignedFlag, enumFlag, setFlag = 0x20, 0x100, 0x800
)

var errMalformed = errors.New("a packet is malformed")

// resultColumn is a column of a statement's result.
type resultColumn struct {
	declaration
	// origin has no Column unless it is a table's.
	origin dialect.Origin
}

// resultColumns leaves the connection unusable.
func (c *conn) resultColumns(ctx context.Context, sql string) ([]resultColumn, error) {
	field := reflect.ValueOf(c.driver).Elem().FieldByName("netConn")
	socket := *(*net.Conn)(field.Addr().UnsafePointer())
	defer context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Now()) })()
	if len(sql)+1 >= longestPacket {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted, "the statement is too large for MySQL")
	}
	request := append(binary.LittleEndian.AppendUint32(nil, uint32(len(sql)+1)), prepareCommand)
	if _, err := socket.Write(append(request, sql...)); err != nil {
		return nil, err
	}
	// The answer has a status, an id, and the numbers of columns and of parameters.
	prepared, err := readPacket(socket, 9)
	if err != nil {
		return nil, err
	}
	columns := make([]resultColumn, binary.LittleEndian.Uint16(prepared[5:]))
	if len(columns) == 0 || binary.LittleEndian.Uint16(prepared[7:]) > 0 {
		return nil, dialect.ErrNoResult
	}
	for i := range columns {
		packet, err := readPacket(socket, tailBytes)
		if err == nil {
			columns[i], err = parseColumn(packet)
		}
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func readPacket(from io.Reader, least int) ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return nil, err
	}
	packet := make([]byte, binary.LittleEndian.Uint32(header[:])&longestPacket)
	switch _, err := io.ReadFull(from, packet); {
	case err != nil:
		return nil, err
	case len(packet) < least:
		return nil, errMalformed
	case packet[0] == errorPacket: // its number, its SQLSTATE and its text
		return nil, &gomysql.MySQLError{Number: binary.LittleEndian.Uint16(packet[1:]), Message: string(packet[9:])}
	}
	return packet, nil
}

// tailBytes end a column's packet: its character set, width, type, flags and scale.
const tailBytes = 12

// typeNames has the protocol's types, but for those of text and bytes.
var typeNames = map[byte]string{
	0: "decimal", 1: "tinyint", 2: "smallint", 3: "int", 4: "float", 5: "double", 7: "timestamp", 8: "bigint", 9: "mediumint", 10: "date",
	11: "time", 12: "datetime", 13: "year", 14: "date", 16: "bit", 242: "vector", 245: "json", 246: "decimal", 247: "enum", 248: "set", 255: "geometry",
}

const nullType = 6

func parseColumn(packet []byte) (c resultColumn, _ error) {
	tail := packet[len(packet)-tailBytes:]
	var texts [6]string // the catalog, the schema, the table's alias and name, and the column's
	for i := range texts {
		size, start := int(packet[0]), 1
		if size == 0xfc {
			size, start = int(binary.LittleEndian.Uint16(packet[1:])), 3
		}
		if start+size+tailBytes > len(packet) {
			return c, errMalformed
		}
		texts[i], packet = string(packet[start:start+size]), packet[start+size:]
	}
	if texts[3] != "" {
		c.origin = dialect.Origin{Table: pushdown.TableName{Schema: texts[1], Table: texts[3]}, Column: texts[5]}
	}
	width, flags := int64(binary.LittleEndian.Uint32(tail[2:])), binary.LittleEndian.Uint16(tail[7:])
	c.name, c.base = texts[4], typeNames[tail[6]]
	switch {
	case flags&enumFlag != 0:
		c.base = "enum"
	case flags&setFlag != 0:
		c.base = "set"
	case c.base == "bit":
		c.precision = width
	case c.base == "decimal": // whose width counts its sign and its point
		if c.scale = int64(tail[9]); flags&unsignedFlag == 0 {
			width--
		}
		c.precision = max(width-min(c.scale, 1), c.scale, 1)
	case c.base != "":
	case binary.LittleEndian.Uint16(tail) == binaryCharset && tail[6] != nullType:
		c.base = "blob"
	default:
		c.base, c.charset = "text", "utf8mb4" // which the session converts all text to
	}
	if c.full = c.base; flags&unsignedFlag != 0 {
		c.full += " unsigned"
	} else if c.base == "tinyint" && width == 1 {
		c.full += "(1)"
	}
	return c, nil
}
