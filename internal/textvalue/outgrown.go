package textvalue

import (
	"context"
	"fmt"
	"sync"
	"time"

	"flightgate/pushdown"
)

// Outgrown is an error for a value that needs a new column or a wider type. It is a fault
// of the schema, so its record is not one to leave out. [Builder.Found] has the value.
type Outgrown struct{ what string }

func (o *Outgrown) Error() string { return o.what }

// found returns the builder's place in the sample of what its schema lacks.
func (b *Builder) found() *Sample {
	switch {
	case b.parent == nil:
		if b.lacking == nil {
			b.lacking = NewSample(b.options)
		}
		return b.lacking
	case b.parent.offsets != nil:
		return b.parent.found().items()
	}
	return b.parent.found().Member(b.key)
}

// AddKey notes a key that the schema lacks, and returns the sample for its values, or nil
// if they are of no use. It also fails if the query asked for all keys.
func (b *Builder) AddKey(key string) (*Sample, error) {
	switch {
	case b.profile == nil:
		return nil, nil
	case b.parent == nil && len(b.members) >= MaxColumns && b.whole:
		return nil, ErrTooManyColumns
	case len(b.members) >= MaxColumns:
		return nil, nil
	case b.whole:
		return b.found().Member(key), &Outgrown{fmt.Sprintf("column %s was not in the sample that gave the table its columns", Excerpt(memberPath(b.path, key)))}
	}
	return b.found().Member(key), nil
}

// checkWider returns an [*Outgrown] if a value would give the column another type. The
// value is a CSV field if it has no JSON.
func (b *Builder) checkWider(text []byte, value JSON) error {
	if b.profile == nil {
		return nil
	}
	add := func(s *Sample) *Sample {
		if value.Parser == nil {
			s.AddCell(text, 0)
		} else {
			s.AddJSON(value, 0)
		}
		return s
	}
	seen := add(NewSample(b.options))
	if seen.Study(); !b.open {
		seen.reading = &reading{possible: []spelling{b.spelling}, isMoments: IsMoment(b.kind)}
	}
	wider := b.profile.clone()
	wider.widen(seen.Profile(0))
	needed := inferred(wider, b.field.Name, b.path, b.options).field
	if pushdown.SameType(needed, b.field) {
		return nil
	}
	add(b.found()).reading = seen.reading
	return &Outgrown{fmt.Sprintf("%s does not fit column %q, which was %s in the table's sample", Excerpt(text), b.path, pushdown.TypeName(b.field))}
}

// Found takes from a table's builder the profile of the keys and values that it has met and
// its schema lacks. It returns nil if there are none.
func (b *Builder) Found(separator string, table Convention) *Profile {
	lacking := b.lacking
	if b.lacking = nil; lacking == nil {
		return nil
	}
	lacking.Separator = separator
	lacking.Study()
	return lacking.Profile(table)
}

// IsNews reports whether a profile of keys that the schema lacks has one that it has not
// been asked about. So a query of many files adds one finding for a key, not one for each.
func (s *Schema) IsNews(found *Profile) bool { return found != nil && s.isNews(found, "") }

func (s *Schema) isNews(p *Profile, path string) bool {
	_, known := s.noted.LoadOrStore(path, nil)
	for _, member := range p.Members {
		known = !s.isNews(member, path+"\x00"+member.Key) && known
	}
	return p.Element != nil && s.isNews(p.Element, path+"\x00") || !known
}

// learningTime bounds how long a query reads on before it fails.
const learningTime = 20 * time.Second

// Learn is for a query that has outgrown the schema, and should be the only one to fail. It
// has read profile all that the query would have read, and gives record the finding. That is
// done once, for all the readers that meet the schema's limits at the same time.
func (s *Schema) Learn(ctx context.Context, read func(ctx context.Context, add func(*Profile)), record func(finding string)) {
	ctx, cancel := context.WithTimeout(ctx, learningTime)
	defer cancel()
	if s.learning.Swap(true) {
		select {
		case <-s.learnt:
		case <-ctx.Done():
		}
		return
	}
	defer close(s.learnt)
	var mu sync.Mutex
	var all Profile
	read(ctx, func(p *Profile) {
		mu.Lock()
		defer mu.Unlock()
		all.Merge(p)
	})
	record(all.String())
}
