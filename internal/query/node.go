package query

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// node is an object of the JSON tree that DuckDB's parser gives.
type node map[string]any

func asNode(value any) node {
	switch value := value.(type) {
	case map[string]any:
		return value
	case node:
		return value
	}
	return nil
}

func (n node) child(key string) node { return asNode(n[key]) }

func (n node) text(key string) string {
	text, _ := n[key].(string)
	return text
}

func (n node) flag(key string) bool { return n[key] == true }

func (n node) list(key string) []any {
	list, _ := n[key].([]any)
	return list
}

func (n node) nodes(key string) []node {
	var nodes []node
	for _, item := range n.list(key) {
		nodes = append(nodes, asNode(item))
	}
	return nodes
}

func (n node) texts(key string) []string {
	var texts []string
	for _, item := range n.list(key) {
		text, _ := item.(string)
		texts = append(texts, text)
	}
	return texts
}

// kind is the type of a query, table or modifier, and empty for an expression.
func (n node) kind() string {
	if n.class() != "" {
		return ""
	}
	return n.text("type")
}

// class is the class of an expression.
func (n node) class() string { return n.text("class") }

func (n node) function() string { return strings.ToLower(n.text("function_name")) }

func (n node) arguments() []node {
	var arguments []node
	for _, argument := range n.nodes("arguments") {
		arguments = append(arguments, argument.child("expression"))
	}
	return arguments
}

func (n node) tableName() []string { return n.child("qualified_name").texts("path") }

func (n node) commonTables() []node { return n.child("cte_map").nodes("map") }

// is reports whether two nodes are one, not merely alike.
func (n node) is(other node) bool {
	return reflect.ValueOf(n).UnsafePointer() == reflect.ValueOf(other).UnsafePointer()
}

func (n node) become(other node) {
	clear(n)
	maps.Copy(n, other)
}

func anyList[T any](items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// eachChild visits the nodes directly under n, in a fixed order.
func (n node) eachChild(visit func(key string, child node)) {
	keys := make([]string, 0, 16)
	for key, value := range n {
		switch value.(type) {
		case map[string]any, node, []any:
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		eachNode(n[key], func(child node) { visit(key, child) })
	}
}

func eachNode(value any, visit func(node)) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			eachNode(item, visit)
		}
	} else if child := asNode(value); child != nil {
		visit(child)
	}
}

// walk visits n and everything under it, parents first.
func (n node) walk(visit func(node)) {
	visit(n)
	n.eachChild(func(_ string, child node) { child.walk(visit) })
}

func (n node) contains(match func(node) bool) (found bool) {
	n.walk(func(each node) { found = found || match(each) })
	return found
}
