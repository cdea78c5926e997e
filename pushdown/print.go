package pushdown

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// String returns e as DuckDB SQL for people to read.
func (e Expr) String() string {
	return printer{column: Path.String}.expr(e)
}

// SQL returns e as DuckDB SQL that keeps every constant's type, with columns
// spelt by column.
func (e Expr) SQL(column func(Path) string) string {
	return printer{column: column, typed: true}.expr(e)
}

type printer struct {
	column func(Path) string
	typed  bool
}

func (p printer) expr(e Expr) string {
	switch e.Op {
	case Column:
		return p.column(e.Path)
	case Literal:
		if p.typed {
			return e.Value.SQL()
		}
		return e.Value.String()
	case Not:
		return "NOT " + p.operand(e.Args[0])
	case IsNull, IsNotNull:
		return p.operand(e.Args[0]) + " " + string(e.Op)
	case In, NotIn:
		return fmt.Sprintf("%s %s (%s)", p.operand(e.Args[0]), e.Op, p.join(e.Args[1:], ", ", p.expr))
	case Prefix:
		return fmt.Sprintf("%s(%s)", e.Op, p.join(e.Args, ", ", p.expr))
	case Like, NotLike:
		text := p.join(e.Args, " "+string(e.Op)+" ", p.operand)
		if bytes.IndexByte(e.Args[1].Value.Data, patternEscape) >= 0 {
			text += " ESCAPE " + QuoteText(string(patternEscape))
		}
		return text
	case Cast, TryCast:
		return fmt.Sprintf("%s(%s AS %s)", e.Op, p.expr(e.Args[0]), e.Type)
	case Case:
		parts, args := []string{"CASE"}, e.Args
		for ; len(args) > 1; args = args[2:] {
			parts = append(parts, "WHEN", p.expr(args[0]), "THEN", p.expr(args[1]))
		}
		return strings.Join(append(parts, "ELSE", p.expr(args[0]), "END"), " ")
	case Call:
		name := e.Func
		if p.typed && name != "coalesce" { // which is syntax, not a function
			name = QuoteName(name)
		} else if isInfix(e) {
			return p.join(e.Args, " "+name+" ", p.operand)
		}
		return name + "(" + p.join(e.Args, ", ", p.expr) + ")"
	}
	return p.join(e.Args, " "+string(e.Op)+" ", p.operand)
}

func isInfix(e Expr) bool {
	return len(e.Args) == 2 && strings.ContainsAny(e.Func, "+-*/%|&^~<>=!@")
}

func (p printer) operand(e Expr) string {
	switch e.Op {
	case Column, Literal, Prefix, Cast, TryCast, Case:
		return p.expr(e)
	case Call:
		if !isInfix(e) {
			return p.expr(e)
		}
	}
	return "(" + p.expr(e) + ")"
}

func (printer) join(args []Expr, separator string, show func(Expr) string) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = show(arg)
	}
	return strings.Join(texts, separator)
}

// SQL returns v as a DuckDB constant of its own type.
func (v Value) SQL() string {
	if v.Null {
		return fmt.Sprintf("CAST(NULL AS %s)", v.Type)
	}
	return fmt.Sprintf("CAST(%s AS %s)", QuoteText(v.Text()), v.Type)
}

// String returns v as a short constant for people to read.
func (v Value) String() string {
	switch kind := v.Type.Kind; {
	case v.Null:
		return "NULL"
	case kind.IsInteger() || kind.IsFloat() || kind == Decimal || kind == Boolean:
		return v.Text()
	}
	return QuoteText(v.Text())
}

// Text returns a non-NULL value as text that DuckDB casts back to it.
func (v Value) Text() string {
	switch v.Type.Kind {
	case Boolean:
		return strconv.FormatBool(v.Low != 0)
	case Float:
		return strconv.FormatFloat(v.Float(), 'g', -1, 32)
	case Double:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case Varchar, UUID, JSON, Enum, Opaque:
		return string(v.Data)
	case Blob:
		var text strings.Builder
		for _, b := range v.Data {
			fmt.Fprintf(&text, `\x%02X`, b)
		}
		return text.String()
	case Date, Time, TimeNS, TimestampS, TimestampMS, Timestamp, TimestampNS, TimestampTZ, TimestampTZNS:
		return v.calendarText()
	}
	digits := strconv.FormatInt(v.Int(), 10)
	if v.High != v.Int()>>63 {
		digits = v.Wide().BigInt().String()
	}
	scale := int(v.Type.Scale)
	if scale == 0 {
		return digits
	}
	digits, negative := strings.CutPrefix(digits, "-")
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	if negative {
		return "-" + digits
	}
	return digits
}

// Infinite returns 1 or -1 for an infinite date or timestamp, and otherwise 0.
func (v Value) Infinite() int {
	var infinity int64
	switch v.Type.Kind {
	case Date:
		infinity = math.MaxInt32
	case TimestampS, TimestampMS, Timestamp, TimestampNS, TimestampTZ, TimestampTZNS:
		infinity = math.MaxInt64
	default:
		return 0
	}
	switch v.Int() {
	case infinity:
		return 1
	case -infinity:
		return -1
	}
	return 0
}

// Time returns a finite date or timestamp, or a time on 1970-01-01, in UTC.
func (v Value) Time() time.Time {
	switch n := v.Int(); v.Type.Kind {
	case Date:
		return time.Unix(n*86400, 0).UTC()
	case TimestampS:
		return time.Unix(n, 0).UTC()
	case TimestampMS:
		return time.UnixMilli(n).UTC()
	case TimestampNS, TimestampTZNS, TimeNS:
		return time.Unix(0, n).UTC()
	default:
		return time.UnixMicro(n).UTC()
	}
}

func (v Value) calendarText() string {
	switch v.Infinite() {
	case 1:
		return "infinity"
	case -1:
		return "-infinity"
	}
	at := v.Time()
	clock := at.Format("15:04:05.999999999")
	date := fmt.Sprintf("%04d-%02d-%02d", at.Year(), at.Month(), at.Day())
	if at.Year() < 1 {
		date = fmt.Sprintf("%04d-%02d-%02d (BC)", 1-at.Year(), at.Month(), at.Day())
	}
	switch v.Type.Kind {
	case Date:
		return date
	case Time, TimeNS:
		if at.Day() > 1 {
			return "24:00:00"
		}
		return clock
	case TimestampTZ, TimestampTZNS:
		return date + " " + clock + "+00"
	}
	return date + " " + clock
}
