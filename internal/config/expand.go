package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// expand replaces ${NAME}, ${NAME:-default} and ${file:PATH}, once. "$${" stands
// for "${". A relative PATH starts from dir.
func expand(value, dir string) (string, error) {
	var expanded strings.Builder
	for {
		before, after, found := strings.Cut(value, "${")
		expanded.WriteString(before)
		if !found {
			return expanded.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			expanded.WriteString("{")
			value = after
			continue
		}
		reference, rest, closed := strings.Cut(after, "}")
		if !closed {
			return "", errNoReference
		}
		content, err := dereference(reference, dir)
		if err != nil {
			return "", err
		}
		expanded.WriteString(content)
		value = rest
	}
}

var errNoReference = errors.New(`has a "${" that starts no ${NAME} or ${file:PATH}; write "$${" for the characters themselves`)

func dereference(reference, dir string) (string, error) {
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	if path, isFile := strings.CutPrefix(name, "file:"); isFile && path != "" && !hasFallback && !strings.Contains(path, "${") {
		content, err := readSecret(resolve(path, dir))
		if err != nil {
			return "", fmt.Errorf("has a ${file:PATH} that %w", err)
		}
		return content, nil
	}
	if !IsWord(name, "_") {
		return "", errNoReference
	}
	content, isSet := os.LookupEnv(name)
	if content == "" && hasFallback {
		return fallback, nil
	} else if !isSet {
		return "", fmt.Errorf("uses the environment variable %s, which is not set", name)
	}
	return content, nil
}
