package kafka

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

const (
	maxDepth     = 16
	maxPrecision = 38
)

var (
	tokenPattern = regexp.MustCompile(`(?i)"(?:[^"]|"")+"|timestamp\s+with\s+time\s+zone|[\pL\pN_]+|\S`)
	wordPattern  = regexp.MustCompile(`^[\pL\pN_]+$`)
	typeAliases  = map[string]pushdown.Kind{
		"BOOL": pushdown.Boolean, "INT": pushdown.Integer, "LONG": pushdown.BigInt, "REAL": pushdown.Float, "NUMERIC": pushdown.Decimal,
		"TEXT": pushdown.Varchar, "STRING": pushdown.Varchar, "TIMESTAMP WITH TIME ZONE": pushdown.TimestampTZ,
	}
)

// schemaParser reads "name TYPE, …". After its first error it sees no more tokens.
type schemaParser struct {
	tokens []string
	err    error
}

func parseSchema(text string) ([]arrow.Field, error) {
	p := &schemaParser{tokens: tokenPattern.FindAllString(text, -1)}
	fields := p.fields(0)
	if len(p.tokens) > 0 {
		p.fail("a comma", p.next())
	}
	return fields, p.err
}

func (p *schemaParser) fail(wanted, found string) {
	p.tokens, p.err = nil, cmp.Or(p.err, invalid("the schema needs %s where it has %.60q", wanted, found))
}

func (p *schemaParser) next() (token string) {
	if len(p.tokens) > 0 {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *schemaParser) accept(token string) bool {
	return len(p.tokens) > 0 && p.tokens[0] == token && p.next() == token
}

func (p *schemaParser) expect(token string) {
	if found := p.next(); found != token {
		p.fail(strconv.Quote(token), found)
	}
}

func (p *schemaParser) fields(depth int) (fields []arrow.Field) {
	for more := true; more; more = p.accept(",") {
		name := p.next()
		if len(name) > 2 && name[0] == '"' {
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		} else if !wordPattern.MatchString(name) {
			p.fail("a name", name)
		}
		if slices.ContainsFunc(fields, func(f arrow.Field) bool { return pushdown.SameName(f.Name, name) }) {
			p.fail("a name that it has not used", name)
		}
		field := p.field(name, depth)
		if p.err != nil {
			return nil
		}
		fields = append(fields, field)
	}
	return fields
}

func (p *schemaParser) field(name string, depth int) (field arrow.Field) {
	word := strings.Join(strings.Fields(strings.ToUpper(p.next())), " ")
	switch kind := cmp.Or(typeAliases[word], pushdown.Kind(word)); {
	case word == "STRUCT" && depth < maxDepth:
		p.expect("(")
		field = structField(name, p.fields(depth+1)...)
		p.expect(")")
	case kind == pushdown.Decimal:
		field = p.decimal().Field(name)
	case converters[kind] != nil:
		field = pushdown.Type{Kind: kind}.Field(name)
	default:
		p.fail("a type that JSON values can have, such as BIGINT, DOUBLE, VARCHAR, TIMESTAMPTZ or JSON,", word)
	}
	for p.accept("[") {
		p.expect("]")
		field = listField(name, field)
	}
	return field
}

func (p *schemaParser) decimal() pushdown.Type {
	decimal := pushdown.Type{Kind: pushdown.Decimal, Precision: 18, Scale: 3} // as in DuckDB
	if p.accept("(") {
		if decimal.Precision, decimal.Scale = p.number(1, maxPrecision), 0; p.accept(",") {
			decimal.Scale = p.number(0, decimal.Precision)
		}
		p.expect(")")
	}
	return decimal
}

func (p *schemaParser) number(least, most int32) int32 {
	token := p.next()
	n, err := strconv.ParseInt(token, 10, 32)
	if err != nil || int32(n) < least || int32(n) > most {
		p.fail("a number from "+strconv.Itoa(int(least))+" to "+strconv.Itoa(int(most)), token)
	}
	return int32(n)
}
