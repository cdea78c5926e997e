package text

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// convention is a set of the habits that make the same text another value.
type convention uint8

const (
	decimalPoint convention = 1 << iota
	decimalComma
	dayFirst
	monthFirst
)

// spelling is how one file writes a column's numbers or dates. The zero value
// is plain numbers and ISO dates.
type spelling struct {
	// convention, once known for numbers, also admits marks between thousands.
	convention convention
	spaced     bool
	// layout is a date's, and fullLayout a whole timestamp's.
	layout, fullLayout string
	// lenient is for declared types, which make 007 a number.
	lenient bool
}

func (s spelling) decimalMark() byte {
	if s.convention == decimalComma {
		return ','
	}
	return '.'
}

var (
	numberSpellings = []spelling{{}, {convention: decimalPoint}, {convention: decimalComma}}
	dateSpellings   = []spelling{
		{}, {layout: "2006/1/2"}, {layout: "2006.1.2"},
		{layout: "2/1/2006", convention: dayFirst}, {layout: "1/2/2006", convention: monthFirst},
		{layout: "2-1-2006", convention: dayFirst}, {layout: "1-2-2006", convention: monthFirst},
		{layout: "2.1.2006"}, // no country puts the month first with dots
		{layout: "2 Jan 2006"}, {layout: "2 January 2006"}, {layout: "2-Jan-2006"},
		{layout: "Jan 2, 2006"}, {layout: "January 2, 2006"}, {layout: "Jan 2 2006"},
	}
)

// family is numbers or moments: the spellings they may have, and the widest
// reading of each.
type family struct {
	spellings []spelling
	read      func(s spelling, text string) (value any, ok bool)
	advice    string
}

func (s *settings) numbers() family {
	f := family{numberSpellings, func(s spelling, text string) (any, bool) {
		s.lenient = true
		return s.plainNumber(text)
	}, "has a mark that may stand before decimals or between thousands; set the option decimal_separator to '.' or ','"}
	if s.decimal != 0 || s.thousands != 0 {
		f.spellings = []spelling{{convention: decimalPoint, spaced: s.thousands == ' '}}
		if s.decimal == ',' {
			f.spellings[0].convention = decimalComma
		}
	}
	return f
}

func (s *settings) moments() family {
	f := family{dateSpellings, func(s spelling, text string) (any, bool) {
		if len(text) == len(time.DateOnly) && !strings.HasPrefix(s.layout, "2006-2") && s.fullLayout == "" {
			if _, ok := isoDays([]byte(text)); ok {
				return "", true // the same in every spelling
			}
		}
		m, ok := s.readMoment(text)
		return m.Unix(), ok
	}, "may have the day or the month first; set the option dateformat, as in '%d/%m/%Y' or '%m/%d/%Y'"}
	if s.dates != "" {
		f.spellings = []spelling{{layout: s.dates}}
	}
	if s.timestamps != "" {
		f.spellings = slices.Clone(f.spellings)
		for i := range f.spellings {
			f.spellings[i].fullLayout = s.timestamps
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
}

// narrow passes over values that no remaining spelling reads, or gives up at
// the first if strict is set.
func (f family) narrow(values []cell, strict bool) (r reading, ok bool) {
	r.possible = slices.Clone(f.spellings)
	var kept []spelling
	for i, value := range values {
		var first any
		differ := false
		kept = kept[:0]
		for _, s := range r.possible {
			if read, ok := f.read(s, value.text); ok {
				if kept = append(kept, s); first == nil {
					first = read
				}
				differ = differ || read != first
			}
		}
		switch {
		case len(kept) == 0 && strict:
			return r, false
		case len(kept) > 0 && len(kept) < len(r.possible):
			r.possible = append(r.possible[:0], kept...)
		}
		if differ && r.doubt == nil {
			r.doubt = &values[i]
		}
		if len(r.possible) == 1 && !strict {
			break
		}
	}
	if r.shown() != 0 || len(r.possible) == 1 {
		r.doubt = nil
	}
	return r, true
}

// shown is the convention that the values leave no choice about.
func (r reading) shown() (only convention) {
	for _, s := range r.possible {
		only |= s.convention
	}
	if only&(only-1) != 0 {
		return 0
	}
	return only
}

// choose goes by the values, and then by each hint that points one way.
func (r reading) choose(semicolons bool, hints ...convention) (_ spelling, sure bool) {
	for _, hint := range append([]convention{r.shown()}, hints...) {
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

// isTyped reports whether a text could be something other than a name.
func isTyped(text string) bool {
	if !strings.ContainsAny(text, "0123456789") {
		_, ok := spelling{}.readBoolean([]byte(text))
		return ok
	}
	for _, f := range plainFamilies {
		if slices.ContainsFunc(f.spellings, func(s spelling) bool { _, ok := f.read(s, text); return ok }) {
			return true
		}
	}
	_, ok := readTimeOfDay([]byte(text))
	return ok
}

var (
	plainFamilies = []family{new(settings).numbers(), new(settings).moments()}
	readTimeOfDay = spelling{}.timeReader(pushdown.Type{Kind: pushdown.TimeNS})
)

// speller settles the spellings of one file.
type speller struct {
	*Layout
	root      *sample
	spellings map[string]spelling
	// leans says that the file's sample left a doubt for other files to settle.
	leans bool
}

// spell finds how a file writes each number and date of the fields.
func (l *Layout) spell(root *sample, fields []arrow.Field) (*speller, error) {
	s := &speller{Layout: l, root: root, spellings: map[string]spelling{}}
	return s, s.visit(root, arrow.Field{Type: arrow.StructOf(fields...)}, "")
}

func (s *speller) visit(seen *sample, field arrow.Field, path string) error {
	if seen == nil {
		seen = &sample{}
	}
	switch nested := field.Type.(type) {
	case *arrow.StructType:
		for _, member := range nested.Fields() {
			if err := s.visit(seen.byName[foldName(member.Name)], member, memberPath(path, member.Name)); err != nil {
				return err
			}
		}
		return nil
	case arrow.ListLikeType:
		return s.visit(seen.element, nested.ElemField(), path+"[]")
	}
	f, kind := s.settings.moments(), pushdown.TypeOf(field).Kind
	if isNumber(kind) && s.format != formatJSON {
		f = s.settings.numbers()
	} else if !isMoment(kind) {
		return nil
	}
	r, _ := f.narrow(seen.values, false)
	chosen, sure := r.choose(s.root.separator == ";", s.root.shown, s.shown[s.root.separator])
	if r.doubt != nil {
		_, alone := r.choose(s.root.separator == ";", s.root.shown)
		s.leans = s.leans || !alone
	}
	if s.spellings[path] = chosen; !sure {
		return faultAt(s.root.file, r.doubt.line, invalid("%s in column %q %s, or read it as text with all_varchar", excerpt(r.doubt.text), path, f.advice))
	}
	return nil
}
