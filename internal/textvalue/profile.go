package textvalue

import (
	"cmp"
	"encoding/json"
)

// Profile is all that the type of a column, or at its root the columns of a table, depend
// on. It is stored as JSON among a table's findings.
type Profile struct {
	Key string `json:"key,omitempty"`
	// Twin says that the key is another than those that differ from it only in case.
	Twin    bool       `json:"twin,omitempty"`
	Shapes  shape      `json:"shapes,omitempty"`
	Tally   tally      `json:"tally,omitzero"`
	Members []*Profile `json:"members,omitempty"`
	Element *Profile   `json:"element,omitempty"`

	byKey, byFolded map[string]*Profile
}

// String is the form that [Infer] takes.
func (p *Profile) String() string {
	encoded, _ := json.Marshal(p) // of plain data
	return string(encoded)
}

// Merge adds what other records showed. It keeps no part of other.
func (p *Profile) Merge(other *Profile) {
	p.Tally.merge(other.Tally)
	p.addParts(other, (*Profile).Merge)
}

// widen is Merge for records beyond the sample, which make no column one of another
// family, however many they are.
func (p *Profile) widen(found *Profile) {
	p.Tally.widen(found.Tally)
	p.addParts(found, (*Profile).widen)
}

func (p *Profile) addParts(other *Profile, merge func(to, from *Profile)) {
	p.Shapes |= other.Shapes
	for _, member := range other.Members {
		p.add(member, merge)
	}
	if other.Element != nil {
		p.Element = cmp.Or(p.Element, &Profile{})
		merge(p.Element, other.Element)
	}
}

// add stops one past the most columns, which is enough to know of too many.
func (p *Profile) add(member *Profile, merge func(to, from *Profile)) {
	known, folded := p.byKey[member.Key], FoldName(member.Key)
	if known == nil && !member.Twin {
		known = p.byFolded[folded]
	}
	if known == nil {
		if len(p.Members) > MaxColumns {
			return
		} else if p.byKey == nil {
			p.byKey, p.byFolded = map[string]*Profile{}, map[string]*Profile{}
		}
		known = &Profile{Key: member.Key}
		p.Members, p.byKey[known.Key], p.byFolded[folded] = append(p.Members, known), known, cmp.Or(p.byFolded[folded], known)
	}
	known.Twin = known.Twin || member.Twin
	merge(known, member)
}

func (p *Profile) clone() *Profile {
	copied := &Profile{Key: p.Key, Twin: p.Twin}
	copied.Merge(p)
	return copied
}
