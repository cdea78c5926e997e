package textvalue

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// shape is a set of the forms that values have.
type shape uint8

const (
	untyped shape = 1 << iota // a CSV field
	quoted                    // a JSON string
	bare                      // a JSON number or boolean
	list
	object

	scalar = untyped | quoted | bare
)

type cell struct {
	text string
	line int
	form shape
}

// Sample is what some records of one file hold: at its root the records, and below that
// each column or member.
type Sample struct {
	// Separator is that of a CSV file, which hints at how it writes numbers.
	Separator string
	// Shown has the conventions that [Sample.Study] found.
	Shown Convention

	options *Options
	key     string
	shapes  shape
	values  []cell
	members []*Sample
	byKey   map[string]*Sample
	element *Sample
	// reading is nil unless most values are numbers, or else moments.
	reading *reading

	// eldest is the first member whose key is this one's in any case. It notes which of
	// them the parent's latest object had, so that twins, which one object has both of,
	// become two columns.
	eldest   *Sample
	byFolded map[string]*Sample
	objects  int
	lastIn   int
	lastAs   *Sample
	twin     bool
}

// NewSample returns one of no records.
func NewSample(options *Options) *Sample { return &Sample{options: options} }

// Width is how many keys were seen.
func (s *Sample) Width() int { return len(s.members) }

// Member returns the sample of a column or key, which it adds if need be.
func (s *Sample) Member(key string) *Sample {
	if known := s.byKey[key]; known != nil {
		return known
	}
	if s.byKey == nil {
		s.byKey, s.byFolded = map[string]*Sample{}, map[string]*Sample{}
	}
	member := &Sample{options: s.options, key: key}
	member.eldest = cmp.Or(s.byFolded[FoldName(key)], member)
	s.byKey[key], s.byFolded[FoldName(key)], s.members = member, member.eldest, append(s.members, member)
	return member
}

// find returns nil for a key that was not seen in any case.
func (s *Sample) find(key string) *Sample { return cmp.Or(s.byKey[key], s.byFolded[FoldName(key)]) }

// SharesKey reports whether two samples have a column in common.
func (s *Sample) SharesKey(other *Sample) bool {
	return slices.ContainsFunc(s.members, func(member *Sample) bool { return other.find(member.key) != nil })
}

// AddCell adds a CSV field that is not NULL.
func (s *Sample) AddCell(text []byte, line int) { s.add(untyped, text, line) }

func (s *Sample) add(form shape, text []byte, line int) {
	if text = bytes.TrimSpace(text); len(text) > 0 {
		s.shapes, s.values = s.shapes|form, append(s.values, cell{string(text), line, form})
	}
}

// AddJSON adds a value, which at the root is an object.
func (s *Sample) AddJSON(value JSON, line int) {
	switch {
	case value.IsObject():
		s.shapes, s.objects = s.shapes|object, s.objects+1
		for key, item := range value.Items() {
			member := s.byKey[string(key)]
			if member == nil {
				member = s.Member(string(key))
			}
			eldest := member.eldest
			if eldest.lastIn == s.objects && eldest.lastAs != member {
				member.twin, eldest.lastAs.twin = true, true
			}
			eldest.lastIn, eldest.lastAs = s.objects, member
			member.AddJSON(item, line)
		}
	case value.IsArray():
		element := s.items()
		for _, item := range value.Items() {
			element.AddJSON(item, line)
		}
	case value.IsString():
		if !s.options.IsNull(value.Text()) {
			s.add(quoted, value.Text(), line)
		}
	case !value.IsNull():
		s.add(bare, value.Raw(), line)
	}
}

func (s *Sample) items() *Sample {
	if s.shapes |= list; s.element == nil {
		s.element = NewSample(s.options)
	}
	return s.element
}

func (s *Sample) walk(visit func(*Sample)) {
	visit(s)
	for _, member := range s.members {
		member.walk(visit)
	}
	if s.element != nil {
		s.element.walk(visit)
	}
}

// Study finds the columns of numbers and of moments, and the conventions that they show.
// It comes between adding the records and any use of them.
func (s *Sample) Study() {
	families := []family{s.options.moments(), s.options.numbers()}
	if s.options.Dates != "" { // dates that it does not fit are still dates, so reading them fails
		families = slices.Insert(families, 1, anyMoments)
	}
	s.walk(func(column *Sample) {
		for _, f := range families {
			if column.reading != nil || !f.isMoments && column.shapes != untyped {
				return
			}
			r := f.narrow(column.values)
			if r.read <= r.unread {
				continue
			}
			// 192.168.100.200 is an address, unless commas show otherwise.
			if r.shown() != DecimalComma || len(f.spellings) == 1 || s.Separator == ";" ||
				slices.ContainsFunc(column.values, func(c cell) bool { return strings.Contains(c.text, ",") }) {
				column.reading, s.Shown = &r, s.Shown|r.shown()
			}
			return
		}
	})
}

// Profile sums up the sample. Where that leaves its spellings open, those of the table's
// other files settle them.
func (s *Sample) Profile(table Convention) *Profile { return s.profile(s, table) }

func (s *Sample) profile(root *Sample, table Convention) *Profile {
	p := &Profile{Key: s.key, Twin: s.twin, Shapes: s.shapes}
	t := tallier{tally: &p.Tally, options: s.options}
	if s.reading != nil {
		how, _ := s.reading.choose(root.Separator == ";", root.Shown, table)
		t.spell(how, s.reading.isMoments)
		t.commasList = root.Separator == "," && root.Shown&decimalPoint != 0
	}
	t.addAll(s.values)
	for _, member := range s.members {
		p.add(member.profile(root, table), (*Profile).Merge)
	}
	if s.element != nil {
		p.Element = s.element.profile(root, table)
	}
	return p
}
