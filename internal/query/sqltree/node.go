package sqltree

import (
	"iter"
	"reflect"
	"slices"
)

// Node is a query, a table, an expression or a modifier.
type Node interface{ base() *Base }

// Base holds the part of a node's JSON that its fields do not.
type Base struct {
	// plain is the members that hold no node, and nested the others.
	plain  map[string]any
	nested []member
}

type member struct {
	key   string
	value Node
}

func (b *Base) base() *Base { return b }

// These stand for the JSON between a node's unnamed member and the nodes in it.
type (
	object struct{ Base }
	array  struct {
		Base
		Items []Node `key:"-"`
	}
	scalar struct {
		Base
		value any
	}
)

// Clone returns a copy of n that shares its children.
func Clone[T Node](n T) T {
	original := reflect.ValueOf(n).Elem()
	clone := reflect.New(original.Type())
	clone.Elem().Set(original)
	copied := clone.Interface().(T)
	copied.base().nested = slices.Clone(n.base().nested)
	return copied
}

// eachChild yields the places of the nodes directly under v, in the order of its fields.
func eachChild(v reflect.Value, yield func(*Node) bool) bool {
	switch v.Kind() {
	case reflect.Interface:
		return v.IsNil() || yield(v.Addr().Interface().(*Node))
	case reflect.Slice:
		for i := range v.Len() {
			if !eachChild(v.Index(i), yield) {
				return false
			}
		}
	case reflect.Pointer:
		if v.IsNil() {
			return true
		}
		for _, f := range fieldsOf(v.Type().Elem()) {
			if f.holdsNodes && !eachChild(v.Elem().FieldByIndex(f.index), yield) {
				return false
			}
		}
		nested := v.Interface().(Node).base().nested
		for i := range nested {
			if !yield(&nested[i].value) {
				return false
			}
		}
	}
	return true
}

// Children gives the places of the nodes directly under n.
func Children(n Node) iter.Seq[*Node] {
	return func(yield func(*Node) bool) { eachChild(reflect.ValueOf(n), yield) }
}

// Places gives the place of every node under n, parents first. The nodes inside
// one are left out if descend, which may be nil, refuses it.
func Places(n Node, descend func(Node) bool) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		var visit func(*Node) bool
		visit = func(place *Node) bool {
			// Constants are most of a large tree, and reflection is slow to find that they hold nothing.
			return yield(place) && (Is[*Constant](*place) || descend != nil && !descend(*place) || eachChild(reflect.ValueOf(*place), visit))
		}
		eachChild(reflect.ValueOf(n), visit)
	}
}

// All gives each node of type T, from n down.
func All[T Node](n Node) iter.Seq[T] { return find[T](n, nil) }

// Within is [All] without the insides of the queries that are nested in n.
func Within[T Node](n Node) iter.Seq[T] {
	return find[T](n, func(n Node) bool { return !Is[Query](n) })
}

func find[T Node](n Node, descend func(Node) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		if found, ok := n.(T); ok && !yield(found) {
			return
		}
		for place := range Places(n, descend) {
			if found, ok := (*place).(T); ok && !yield(found) {
				return
			}
		}
	}
}

// Is reports whether n is of type T.
func Is[T Node](n Node) bool {
	_, ok := n.(T)
	return ok
}

// Has reports whether any node from n down is of type T and matches. With a nil
// match the type is enough.
func Has[T Node](n Node, match func(T) bool) bool {
	for found := range All[T](n) {
		if match == nil || match(found) {
			return true
		}
	}
	return false
}
