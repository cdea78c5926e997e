package config

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// YAML that is cut off is mostly still YAML, and what it lost may be a limit:
// a grant's filter, the rest of a token, the end of a path. A cut changes only
// a file's end, so a reload compares that with the file in force. It refuses a
// file that ends
//
//   - in a role that has lost a filter or mask (liftsLimit),
//   - before a setting whose absence lets more in (lostKey), or
//   - within a value (endsInValue),
//
// unless its last line is "...", YAML's own mark for the end of a document.

// ending is how a file ends.
type ending struct {
	root *yaml.Node
	// marked says that the last line but for comments is "...".
	marked, inMidLine bool
}

var endMarker = regexp.MustCompile(`\n\.\.\.\s*(#.*\s*)*\z`)

func endingOf(content []byte, root *yaml.Node) ending {
	isLineEnded := bytes.HasSuffix(bytes.TrimRight(content, " \t"), []byte("\n"))
	return ending{root, endMarker.Match(content), !isLineEnded}
}

// CheckWhole refuses a file that may be cut off, where that would allow more
// than the file in force does.
func (f File) CheckWhole(inForce File) error {
	if err := checkTokens(inForce.Login, f.Login); err != nil || f.ending.marked {
		return err
	}
	if inForce.ending.marked {
		return errors.New(`the file may be cut off: it no longer ends with the line "..."; put that back`)
	}
	if sign := f.signOfCut(inForce); sign != "" {
		return fmt.Errorf(`the file may be cut off: %s; if it is whole, end it with a line "..." or restart`, sign)
	}
	return nil
}

// checkTokens also notices a token_file that is cut off.
func checkTokens(old, next Login) error {
	for name, user := range next.Auth.Users {
		if user.Token != "" && isCutFrom(user.Token, old.Auth.Users[name].Token) {
			return fmt.Errorf("the token of the user %s is cut off: it is the start of the one in force; write it whole, or a new one", name)
		}
	}
	return nil
}

func isCutFrom(part, whole string) bool { return part != whole && strings.HasPrefix(whole, part) }

// isUnclosed reports whether a node could have gone on, having no bracket or quote to end it.
func isUnclosed(node *yaml.Node) bool {
	return node.Style&(yaml.FlowStyle|yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0
}

// signOfCut says why the file looks cut off, if it does. It walks from the root
// down to the last value, with was at the same place in the old file.
func (f File) signOfCut(old File) string {
	var path []string
	node, was := f.ending.root, old.ending.root
	for node != nil && isUnclosed(node) {
		if len(path) == 2 && path[0] == "roles" && liftsLimit(old.Roles[path[1]], f.Roles[path[1]], node) {
			return fmt.Sprintf("it ends in the role %s, which has lost a filter or mask", path[1])
		}
		if was != nil && was.Kind == yaml.AliasNode && node.Kind != yaml.AliasNode {
			was = was.Alias
		}
		if lost := lostKey(path, node, was); lost != "" {
			return "it ends before " + lost
		}
		if len(node.Content) == 0 {
			if f.endsInValue(old, path, node, was) {
				return fmt.Sprintf("it ends within line %d, with no line break", node.Line)
			}
			break
		}
		last := len(node.Content) - 1
		switch {
		case node.Kind == yaml.MappingNode:
			path, was = append(path, node.Content[last-1].Value), valueOf(was, node.Content[last-1].Value)
		case was != nil && last < len(was.Content):
			was = was.Content[last]
		default:
			was = nil
		}
		node = node.Content[last]
	}
	return ""
}

// keysOf gives none for what is no mapping.
func keysOf(node *yaml.Node) mapping { return new(reader).keys(entry{value: node}, "") }

func valueOf(node *yaml.Node, key string) *yaml.Node { return keysOf(node).find(key).value }

// endsInValue reports whether the last value is new, and stops without the line
// break that the old file had, or short of what it was.
func (f File) endsInValue(old File, path []string, value, was *yaml.Node) bool {
	switch {
	case !f.ending.inMidLine || len(path) == 0 || path[0] == "server" || path[0] == "limits":
		return false
	case was == nil:
		return !old.ending.inMidLine
	}
	return value.Kind != was.Kind || value.Value != was.Value && !old.ending.inMidLine || isCutFrom(value.Value, was.Value)
}

// lostKey names a setting that the old file had under path, and whose absence
// may let more in.
func lostKey(path []string, node, was *yaml.Node) string {
	if was == nil {
		return ""
	}
	if was.Kind == yaml.SequenceNode && isProtective(path) && len(node.Content) < len(was.Content) {
		return "the rest of " + strings.Join(path, ".")
	}
	for _, each := range keysOf(was) {
		if key := append(slices.Clip(path), each.key.Value); valueOf(node, each.key.Value) == nil && isProtective(key) {
			return strings.Join(key, ".")
		}
	}
	return ""
}

func isProtective(path []string) bool {
	switch {
	case len(path) == 2 && path[0] == "oidc":
		return path[1] != "default_roles"
	case len(path) == 3 && path[0] == "sources":
		return slices.Contains([]string{"tls", "ca", "endpoint"}, path[2])
	}
	return len(path) >= 3 && path[0] == "users" && path[2] == "claims" // as in NOT IN claim('barred')
}

// liftsLimit reports whether a role's last grants hold back less than those
// that stood there before.
func liftsLimit(old, next []auth.Grant, list *yaml.Node) bool {
	gone, added := tailNotIn(old, next), tailNotIn(next, old)
	for i, was := range gone {
		if was.Where == "" && was.Mask == nil {
			continue
		}
		at := slices.IndexFunc(added, func(grant auth.Grant) bool { return slices.Equal(grant.On, was.On) })
		isRenamed := at < 0
		if isRenamed {
			at = i
		}
		switch {
		case at >= len(added):
			if slices.ContainsFunc(next, func(grant auth.Grant) bool { return uncovers(grant, was) }) {
				return true
			}
		case at == len(added)-1 && (isRenamed || isUnclosed(list.Content[len(list.Content)-1])):
			if lacksPartOf(added[at], was) {
				return true
			}
		}
	}
	return false
}

// tailNotIn returns the grants after the last that others has too.
func tailNotIn(grants, others []auth.Grant) []auth.Grant {
	for i, grant := range slices.Backward(grants) {
		if slices.ContainsFunc(others, func(other auth.Grant) bool { return reflect.DeepEqual(grant, other) }) {
			return grants[i+1:]
		}
	}
	return grants
}

// uncovers reports whether a grant may show what another held back, once that one is gone.
func uncovers(grant, gone auth.Grant) bool {
	for i := range min(len(grant.On), len(gone.On)) {
		// The second of two parts may be a table or a schema.
		if i > 0 && len(grant.On) != len(gone.On) {
			break
		}
		if grant.On[i] != "" && gone.On[i] != "" && !pushdown.SameName(grant.On[i], gone.On[i]) {
			return false
		}
	}
	return grant.Privilege != auth.Write
}

func lacksPartOf(grant, whole auth.Grant) bool {
	for column, sql := range whole.Mask {
		if isCutFrom(grant.Mask[column], sql) {
			return true
		}
	}
	return isCutFrom(grant.Where, whole.Where)
}
