package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// expand replaces ${NAME} and ${NAME:-default}, once. "$${" stands for "${".
func expand(value string) (string, error) {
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
		name, fallback, hasFallback := strings.Cut(reference, ":-")
		if !closed || !IsWord(name, "_") {
			return "", errors.New(`has a "${" that starts no ${NAME}; write "$${" for the characters themselves`)
		}
		content, isSet := os.LookupEnv(name)
		if content == "" && hasFallback {
			content = fallback
		} else if !isSet {
			return "", fmt.Errorf("uses the environment variable %s, which is not set", name)
		}
		expanded.WriteString(content)
		value = rest
	}
}
