package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// shape is a set of the forms that values have.
type shape uint8

const (
	untyped shape = 1 << iota // a CSV field
	quoted                    // a JSON string
	bare                      // a JSON number or boolean
	list
	object
)

// maxMembers is the most keys of a nested object that still make a struct.
const maxMembers = 200

type cell struct {
	text string
	line int
}

// sample is what was seen of a column, or at its root of a file.
type sample struct {
	name    string
	shapes  shape
	values  []cell
	members []*sample
	byName  map[string]*sample
	element *sample
	// reading is nil unless the values are all numbers or all moments.
	reading *reading
	// refuted has a bit for each of inferredKinds that some value is not.
	refuted   uint
	hasValues bool

	// These are for the root.
	file, separator string
	headerless      bool
	shown           convention
}

// foldName is the form in which files' names for a column are compared.
func foldName(name string) string { return strings.ToLower(name) }

func (s *sample) member(name string) *sample {
	key := foldName(name)
	if s.byName[key] == nil {
		if s.byName == nil {
			s.byName = map[string]*sample{}
		}
		s.byName[key] = &sample{name: strings.Clone(name)}
		s.members = append(s.members, s.byName[key])
	}
	return s.byName[key]
}

func (s *sample) add(form shape, text string, line int) {
	if text = strings.TrimSpace(text); text != "" {
		s.shapes, s.values = s.shapes|form, append(s.values, cell{text, line})
	}
}

func (s *sample) walk(visit func(*sample)) {
	visit(s)
	for _, member := range s.members {
		member.walk(visit)
	}
	if s.element != nil {
		s.element.walk(visit)
	}
}

// study finds the columns of numbers and of moments in a file, and the
// conventions that they show.
func (s *sample) study(options *settings) {
	s.walk(func(column *sample) {
		families := []family{options.moments(), options.numbers()}
		if column.shapes != untyped {
			families = families[:1]
		}
		for _, f := range families {
			if r, ok := f.narrow(column.values, true); ok && len(column.values) > 0 {
				// 192.168.100.200 is an address, unless commas show otherwise.
				if r.shown() != decimalComma || len(f.spellings) == 1 || s.separator == ";" ||
					slices.ContainsFunc(column.values, func(c cell) bool { return strings.Contains(c.text, ",") }) {
					column.reading, s.shown = &r, s.shown|r.shown()
				}
				return
			}
		}
	})
}

// inferredKinds are tried in order.
var inferredKinds = []pushdown.Kind{pushdown.Boolean, pushdown.Date, pushdown.BigInt, pushdown.Double,
	pushdown.Timestamp, pushdown.TimestampNS, pushdown.TimestampTZ, pushdown.Time}

// judge rules out the types that a file's values do not fit.
func (s *sample) judge(table convention) {
	s.walk(func(column *sample) {
		var how spelling
		if column.reading != nil {
			how, _ = column.reading.choose(s.separator == ";", s.shown, table)
		}
		for i, kind := range inferredKinds {
			if len(column.values) > 0 && !column.fits(kind, how) {
				column.refuted |= 1 << i
			}
		}
		column.hasValues = len(column.values) > 0
	})
}

// fits is stricter than reading: 12.0 makes no integer column, midnight no date
// column, and words such as Nan no column of numbers.
func (s *sample) fits(kind pushdown.Kind, how spelling) bool {
	if s.shapes&quoted != 0 && (isNumber(kind) || kind == pushdown.Boolean) || s.shapes&bare != 0 && isMoment(kind) {
		return false
	}
	read, hasDigits := how.reader(pushdown.Type{Kind: kind}), false
	for _, value := range s.values {
		if _, ok := read([]byte(value.text)); !ok || kind == pushdown.BigInt && strings.ContainsAny(value.text, "eE"+string(rune(how.decimalMark()))) {
			return false
		}
		if kind == pushdown.Date && strings.Contains(value.text, ":") {
			return false
		}
		hasDigits = hasDigits || strings.ContainsAny(value.text, "0123456789")
	}
	return hasDigits || kind != pushdown.Double || s.shapes == bare
}

// merge adds what another file showed.
func (s *sample) merge(other *sample) {
	s.shapes, s.refuted, s.hasValues = s.shapes|other.shapes, s.refuted|other.refuted, s.hasValues || other.hasValues
	for _, member := range other.members {
		s.member(member.name).merge(member)
	}
	if other.element != nil {
		s.element = cmp.Or(s.element, &sample{})
		s.element.merge(other.element)
	}
}

func (s *sample) fields(allText bool) []arrow.Field {
	fields := make([]arrow.Field, len(s.members))
	for i, member := range s.members {
		fields[i] = member.field(member.name, allText)
	}
	return fields
}

func (s *sample) field(name string, allText bool) arrow.Field {
	unnamable := func(member *sample) bool { return member.name == "" || strings.ContainsRune(member.name, 0) }
	switch {
	case s.shapes == list:
		return arrow.Field{Name: name, Nullable: true, Type: arrow.ListOfField(s.element.field("item", allText))}
	case s.shapes == object && len(s.members) > 0 && len(s.members) <= maxMembers && !slices.ContainsFunc(s.members, unnamable):
		return arrow.Field{Name: name, Nullable: true, Type: arrow.StructOf(s.fields(allText)...)}
	case s.shapes&(list|object) != 0:
		return pushdown.Type{Kind: pushdown.JSON}.Field(name)
	}
	for i, kind := range inferredKinds {
		if s.hasValues && !allText && s.refuted&(1<<i) == 0 {
			return pushdown.Type{Kind: kind}.Field(name)
		}
	}
	return pushdown.Type{Kind: pushdown.Varchar}.Field(name)
}
