package textvalue

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Convention is a set of the habits that make the same text another value.
type Convention uint8

// The conventions.
const (
	decimalPoint Convention = 1 << iota
	DecimalComma
	DayFirst
	MonthFirst
	yearFirst
)

// spelling is how one file writes a column's numbers or dates. The zero value
// is plain numbers and ISO dates.
type spelling struct {
	// convention, once known for numbers, also admits marks between thousands.
	convention Convention
	spaced     bool
	// layout is a date's, and fullLayout a whole timestamp's.
	layout, fullLayout string
	// lenient is for declared types, which make 007 a number.
	lenient bool
}

func (s spelling) decimalMark() byte {
	if s.convention == DecimalComma {
		return ','
	}
	return '.'
}

var (
	numberSpellings = []spelling{{}, {convention: decimalPoint}, {convention: DecimalComma}}
	dateSpellings   = []spelling{
		{}, {layout: "2006/1/2"}, {layout: "2006.1.2"},
		{layout: "2/1/2006", convention: DayFirst}, {layout: "1/2/2006", convention: MonthFirst},
		{layout: "2-1-2006", convention: DayFirst}, {layout: "1-2-2006", convention: MonthFirst},
		{layout: "2.1.2006"}, // no country puts the month first with dots
		{layout: "2 Jan 2006"}, {layout: "2 January 2006"}, {layout: "2-Jan-2006"},
		{layout: "Jan 2, 2006"}, {layout: "January 2, 2006"}, {layout: "Jan 2 2006"},
		// Years of two digits are those from 1969 to 2068.
		{layout: "2/1/06", convention: DayFirst}, {layout: "1/2/06", convention: MonthFirst},
		{layout: "2-1-06", convention: DayFirst}, {layout: "1-2-06", convention: MonthFirst}, {layout: "06-01-02", convention: yearFirst},
		{layout: "02.01.06"}, {layout: "2-Jan-06"}, {layout: "2 Jan 06"},
	}
)

// family is numbers or moments: the spellings they may have, and the widest
// reading of each.
type family struct {
	isMoments bool
	spellings []spelling
	// isPlain reports whether a value is the same in every spelling.
	isPlain func(text string) bool
	read    func(s spelling, text string) (value any, ok bool)
	advice  string
}

func (s *Options) numbers() family {
	f := family{false, numberSpellings, func(text string) bool { return allDigits(strings.TrimPrefix(text, "-")) }, func(s spelling, text string) (any, bool) {
		s.lenient = true
		return s.plainNumber(text)
	}, "has a mark that may stand before decimals or between thousands; set the option decimal_separator to '.' or ','"}
	if s.Decimal != 0 || s.Thousands != 0 {
		f.spellings = []spelling{{convention: decimalPoint, spaced: s.Thousands == ' '}}
		if s.Decimal == ',' {
			f.spellings[0].convention = DecimalComma
		}
	}
	return f
}

func (s *Options) moments() family {
	isISO := func(text string) bool {
		if len(text) < len(time.DateOnly) || strings.HasPrefix(s.Dates, "2006-2") || s.Timestamps != "" {
			return false
		}
		_, ok := isoDays(text)
		return ok
	}
	f := family{true, dateSpellings, isISO, func(s spelling, text string) (any, bool) {
		m, ok := s.readMoment(text)
		return m.Unix(), ok
	}, "may have the day or the month first; set the option dateformat"}
	if s.Dates != "" {
		f.spellings = []spelling{{layout: s.Dates}}
	}
	if s.Timestamps != "" {
		f.spellings = slices.Clone(f.spellings)
		for i := range f.spellings {
			f.spellings[i].fullLayout = s.Timestamps
		}
	}
	return f
}

// reading is what a column's values show of their spelling.
type reading struct {
	// possible are the spellings that read the values, or most of them.
	possible []spelling
	// doubt is the first value on which they disagree.
	doubt *cell
	// read and unread count the values with digits that were looked at.
	read, unread int
	isMoments    bool
}

// narrow passes over values that no remaining spelling reads. It stops once the values
// have shown a convention, or that they are of another family.
func (f family) narrow(values []cell) reading {
	const enough = 16
	r := reading{possible: slices.Clone(f.spellings), isMoments: f.isMoments}
	var kept []spelling
	for i := 0; i < len(values) && r.unread < r.read+enough && (r.read < r.unread+enough || !r.isSettled()); i++ {
		text := values[i].text
		if !hasDigit(text) {
			continue
		} else if f.isPlain(text) {
			r.read++
			continue
		}
		var first any
		kept = kept[:0]
		for _, s := range r.possible {
			if read, ok := f.read(s, text); ok {
				if kept = append(kept, s); first == nil {
					first = read
				} else if read != first && r.doubt == nil {
					r.doubt = &values[i]
				}
			}
		}
		if len(kept) == 0 {
			r.unread++
		} else {
			r.read, r.possible = r.read+1, append(r.possible[:0], kept...)
		}
	}
	if r.isSettled() {
		r.doubt = nil
	}
	return r
}

func (r reading) isSettled() bool { return len(r.possible) == 1 || r.shown() != 0 }

// shown is the convention that the values leave no choice about.
func (r reading) shown() (only Convention) {
	for _, s := range r.possible {
		only |= s.convention
	}
	if only&(only-1) != 0 {
		return 0
	}
	return only
}

var percentForms = strings.NewReplacer("2006", "%Y", "06", "%y", "01", "%m", "02", "%d", "1", "%m", "2", "%d")

// examples lists the values of dateformat that read a column whose dates are in doubt.
func (r reading) examples() string {
	if !r.isMoments {
		return ""
	}
	formats := make([]string, len(r.possible))
	for i, s := range r.possible {
		formats[i] = "'" + percentForms.Replace(cmp.Or(s.layout, ISODates)) + "'"
	}
	return ", as in " + strings.Join(formats, " or ")
}

// choose goes by the values, and then by each hint that points one way.
func (r reading) choose(semicolons bool, hints ...Convention) (_ spelling, sure bool) {
	for _, hint := range append([]Convention{r.shown()}, hints...) {
		fitting := slices.DeleteFunc(slices.Clone(r.possible), func(s spelling) bool { return s.convention&hint == 0 })
		if len(fitting) == 1 {
			return fitting[0], true
		} else if len(fitting) > 1 {
			break
		}
	}
	// Outside the lands of the semicolon, 1.234 is what programs write.
	return r.possible[0], r.doubt == nil || r.possible[0].convention == 0 && !semicolons
}

// IsTyped reports whether a text could be something other than a name.
func IsTyped(text string) bool {
	if !hasDigit(text) {
		_, ok := spelling{}.readBoolean([]byte(text))
		return ok
	}
	_, isClock := readTimeOfDay(text)
	return isClock || anyNumbers.reads(text) || IsDate(text)
}

// IsDate reports whether a text is a date, with or without a time, in some spelling.
func IsDate(text string) bool { return anyMoments.reads(text) }

var anyNumbers, anyMoments = new(Options).numbers(), new(Options).moments()

func (f family) reads(text string) bool {
	return slices.ContainsFunc(f.spellings, func(s spelling) bool { _, ok := f.read(s, text); return ok })
}

// Spellings are how one file writes the numbers and dates of some columns.
type Spellings struct {
	// Leans says that the file's sample left a doubt for other files to settle.
	Leans bool
	// Line is that of the value which an error is about.
	Line int

	of map[*column]spelling
}

// HasSpellings reports whether the values of any of the columns can be written in several ways.
func (s *Schema) HasSpellings(paths []pushdown.Path) (found bool) {
	s.root.eachLeaf(paths, nil, func(c *column, _ *Sample) {
		kind := pushdown.TypeOf(c.field).Kind
		found = found || IsNumber(kind) || IsMoment(kind)
	})
	return found
}

// Spell finds the spellings of some columns in a sample of one file, or fails if a value
// could mean two things.
func (s *Schema) Spell(root *Sample, paths []pushdown.Path, table Convention) (found Spellings, err error) {
	found.of = map[*column]spelling{}
	moments, numbers, semicolons := s.options.moments(), s.options.numbers(), root.Separator == ";"
	s.root.eachLeaf(paths, root, func(c *column, seen *Sample) {
		f, kind := moments, pushdown.TypeOf(c.field).Kind
		if IsNumber(kind) && root.Separator != "" {
			f = numbers
		} else if !IsMoment(kind) {
			return
		}
		r := f.narrow(seen.values)
		chosen, sure := r.choose(semicolons, root.Shown, table)
		if _, alone := r.choose(semicolons, root.Shown); r.doubt != nil && !alone {
			found.Leans = true
		}
		if found.of[c] = chosen; !sure && err == nil {
			found.Line, err = r.doubt.line, invalid("%s in column %q %s%s, or read it as text with the option types", Excerpt(r.doubt.text), c.path, f.advice, r.examples())
		}
	})
	return found, err
}

// eachLeaf visits the scalars at or below some paths, each with its part of a sample.
func (c *column) eachLeaf(paths []pushdown.Path, seen *Sample, visit func(*column, *Sample)) {
	if seen == nil {
		seen = &Sample{}
	}
	switch c.field.Type.(type) {
	case *arrow.StructType:
		for i, within := range c.wanted(paths) {
			if member := c.children[i]; within != nil {
				member.eachLeaf(within, seen.find(member.key), visit)
			}
		}
	case arrow.ListLikeType:
		c.children[0].eachLeaf(everything, seen.element, visit)
	default:
		visit(c, seen)
	}
}
