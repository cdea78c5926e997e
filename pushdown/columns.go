package pushdown

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// maxTypeDepth is the deepest that any format nests.
const maxTypeDepth = 64

var (
	tokenPattern = regexp.MustCompile(`"(?:[^"]|"")+"|` + "`[^`]+`" + `|[\pL\pN_]+|\S`)
	wordPattern  = regexp.MustCompile(`^[\pL\pN_]+$`)
)

// otherSpellings are DuckDB's, among them all of Spark's.
var otherSpellings = map[Kind]string{
	Boolean: "BOOL LOGICAL", TinyInt: "INT1", SmallInt: "INT2 INT16 SHORT", Integer: "INT INT4 INT32 INTEGRAL SIGNED",
	BigInt: "INT8 INT64 LONG OID", HugeInt: "INT128", UTinyInt: "UINT8", USmallInt: "UINT16", UInteger: "UINT32",
	UBigInt: "UINT64", Float: "REAL FLOAT4", Double: "FLOAT8", Decimal: "DEC NUMERIC", UUID: "GUID",
	Varchar: "TEXT STRING CHAR CHARACTER BPCHAR NVARCHAR", Blob: "BINARY VARBINARY BYTEA", Timestamp: "DATETIME TIMESTAMP_US",
}

// ParseColumns reads a list of names and types, such as "a INT, b STRUCT(x TEXT)[]".
// The types are spelt as in DuckDB or Spark. Unlike there, a name such as order needs
// no quotes.
func ParseColumns(text string) ([]arrow.Field, error) {
	p := &columnParser{tokens: tokenPattern.FindAllString(text, -1)}
	fields := p.fields(0)
	if len(p.tokens) > 0 {
		p.fail("a comma", p.next())
	}
	return fields, p.err
}

// columnParser sees no more tokens after its first error.
type columnParser struct {
	tokens []string
	err    error
}

func (p *columnParser) fail(wanted, found string) {
	p.tokens, p.err = nil, cmp.Or(p.err, Errorf(InvalidArgument,
		"a list of columns, such as \"id BIGINT, name VARCHAR\", needs %s where it has %.60q", wanted, found))
}

func (p *columnParser) next() (token string) {
	if len(p.tokens) > 0 {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *columnParser) accept(tokens ...string) bool {
	found := len(p.tokens) >= len(tokens) && slices.EqualFunc(p.tokens[:len(tokens)], tokens, SameName)
	if found {
		p.tokens = p.tokens[len(tokens):]
	}
	return found
}

func (p *columnParser) expect(token string) {
	if !p.accept(token) {
		p.fail(strconv.Quote(token), p.next())
	}
}

func (p *columnParser) fields(depth int) (fields []arrow.Field) {
	used := map[string]bool{}
	for more := true; more; more = p.accept(",") {
		if len(fields) > 0 && len(p.tokens) == 0 {
			break // a comma may end the list
		}
		name := p.next()
		switch {
		case len(name) > 2 && name[0] == '"':
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		case len(name) > 2 && name[0] == '`':
			name = name[1 : len(name)-1]
		case !wordPattern.MatchString(name):
			p.fail("a name, in double quotes unless it is one word,", name)
		}
		if used[FoldName(name)] {
			p.fail("a name that it has not used", name)
		}
		used[FoldName(name)] = true
		p.accept(":")
		fields = append(fields, p.field(name, depth))
	}
	return fields
}

func (p *columnParser) field(name string, depth int) arrow.Field {
	field := arrow.Field{Name: name, Nullable: true}
	if depth > maxTypeDepth {
		p.fail("types that nest at most "+strconv.Itoa(maxTypeDepth)+" deep", p.next())
	}
	switch {
	case p.accept("STRUCT"), p.accept("ROW"):
		p.within(func() { field.Type = arrow.StructOf(p.fields(depth + 1)...) })
	case p.accept("ARRAY"):
		p.within(func() { field.Type = arrow.ListOfField(p.field("item", depth+1)) })
	case p.accept("MAP"):
		p.within(func() {
			key := p.field("key", depth+1)
			p.expect(",")
			key.Nullable = false
			field.Type = arrow.MapOfFields(key, p.field("value", depth+1))
		})
	default:
		field = p.scalar().Field(name)
	}
	for ; depth <= maxTypeDepth && p.accept("["); depth++ {
		p.expect("]")
		field.Name = "item"
		field = arrow.Field{Name: name, Type: arrow.ListOfField(field), Nullable: true}
	}
	return field
}

// within reads DuckDB's parentheses or Spark's angle brackets.
func (p *columnParser) within(read func()) {
	closer := ">"
	if !p.accept("<") {
		p.expect("(")
		closer = ")"
	}
	read()
	p.expect(closer)
}

func (p *columnParser) scalar() Type {
	word := p.next()
	t := Type{Kind: Kind(strings.ToUpper(word))}
	for kind, spellings := range otherSpellings {
		if slices.Contains(strings.Fields(spellings), string(t.Kind)) {
			t.Kind = kind
		}
	}
	switch t.Kind {
	case Decimal:
		if t.Precision, t.Scale = 18, 3; p.accept("(") { // as in DuckDB
			if t.Precision, t.Scale = p.number(1, decimal128.MaxPrecision), 0; p.accept(",") {
				t.Scale = p.number(0, t.Precision)
			}
			p.expect(")")
		}
	case Double:
		p.accept("PRECISION")
	case Varchar:
		if p.accept("VARYING"); p.accept("(") { // a length means nothing to DuckDB
			p.number(1, 1<<30)
			p.expect(")")
		}
	case Time, Timestamp:
		if t.Kind == Timestamp && p.accept("(") {
			t.Kind = []Kind{TimestampS, TimestampMS, Timestamp, TimestampNS}[(p.number(0, 9)+2)/3]
			p.expect(")")
		}
		if !p.accept("WITHOUT", "TIME", "ZONE") && t.Kind == Timestamp && p.accept("WITH", "TIME", "ZONE") {
			t.Kind = TimestampTZ
		}
	}
	if t.Field("").Type == nil || t.Kind == Enum || t.Kind == Opaque {
		p.fail("a type, such as BIGINT, DOUBLE, DECIMAL(9,2), VARCHAR or TIMESTAMPTZ,", word)
		return Type{Kind: Varchar}
	}
	return t
}

func (p *columnParser) number(least, most int32) int32 {
	token := p.next()
	n, err := strconv.ParseInt(token, 10, 32)
	if err != nil || int32(n) < least || int32(n) > most {
		p.fail("a number from "+strconv.Itoa(int(least))+" to "+strconv.Itoa(int(most)), token)
		return least
	}
	return int32(n)
}
