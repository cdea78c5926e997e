package textvalue

import (
	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// AddObject adds a record to the builder of a table. If that fails, the caller drops it with
// [Builder.DropRow] or gives up; else it calls [Builder.EndRows].
func (b *Builder) AddObject(record JSON) error { return b.addMembers(record) }

func (b *Builder) addJSON(value JSON) error {
	switch id := b.dataType.ID(); {
	case value.IsNull(), value.IsString() && b.options.IsNull(value.Text()):
		b.AddNull()
	case b.kind == pushdown.JSON:
		b.addBytes(value.Raw())
	case id == arrow.STRUCT && value.IsObject():
		defer b.EndRows(1)
		return b.addMembers(value)
	case id == arrow.LIST && value.IsArray():
		defer b.endList()
		for _, item := range value.Items() {
			if err := b.children[0].addJSON(item); err != nil {
				return err
			}
		}
	case id == arrow.MAP && value.IsObject():
		defer b.endList()
		for key, item := range value.Items() {
			if err := b.children[0].addEntry(key, item); err != nil {
				return err
			}
		}
	default:
		return b.addText(value.Text(), value)
	}
	return nil
}

func (b *Builder) addEntry(key []byte, value JSON) error {
	defer b.EndRows(1)
	keys := b.children[0]
	if err := keys.AddCell(key); err != nil {
		return err
	}
	if keys.valid[len(keys.valid)-1] == 0 {
		return keys.misfit(key)
	}
	return b.children[1].addJSON(value)
}

// addMembers gives each of a struct's members one value. A key stands for a member that is
// spelt in another case only if the object has no other for it.
func (b *Builder) addMembers(object JSON) error {
	b.objects++
	inexact, next := false, 0
	for key, value := range object.Items() {
		at := next // most records have their keys in one order
		if at == len(b.members) || b.column.children[at].key != string(key) {
			at = b.byKey[string(key)] - 1
		}
		if at < 0 {
			inexact = true
		} else if err := b.addMember(at, value); err != nil {
			return err
		}
		next = at + 1
	}
	if inexact {
		if err := b.addInexact(object); err != nil {
			return err
		}
	}
	for _, member := range b.children {
		if len(member.valid) == len(b.valid) {
			member.AddNull()
		}
	}
	return nil
}

func (b *Builder) addMember(at int, value JSON) error {
	member, again := b.members[at], b.lastIn[at] == b.objects
	switch b.lastIn[at] = b.objects; {
	case member == nil:
		return nil
	case again:
		return invalid("key %s comes twice in one object", Excerpt(member.path))
	}
	return member.addJSON(value)
}

func (b *Builder) addInexact(object JSON) error {
	for key, value := range object.Items() {
		if b.byKey[string(key)] > 0 {
			continue
		}
		switch at := b.indexOf(string(key)); {
		case at >= 0 && b.lastIn[at] != b.objects:
			if err := b.addMember(at, value); err != nil {
				return err
			}
		case b.profile != nil && !value.IsNull():
			found, err := b.AddKey(string(key))
			if found != nil {
				found.twin = found.twin || at >= 0
				found.AddJSON(value, 0)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
