package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

// options holds, by name, what checks and stores each option's value.
type options map[string]func(value string) error

func text(into *string) func(string) error {
	return func(value string) error {
		*into = value
		return nil
	}
}

func count(into *int, most int) func(string) error {
	return func(value string) (err error) {
		if *into, err = strconv.Atoi(value); err != nil || *into < 1 || *into > most {
			return fmt.Errorf("must be a whole number from 1 to %d", most)
		}
		return nil
	}
}

// filled refuses empty text, such as an empty variable leaves.
func filled(into *string) func(string) error {
	return func(value string) error {
		if *into = value; strings.TrimSpace(value) == "" {
			return errors.New("is empty")
		}
		return nil
	}
}

func flag(into *bool) func(string) error {
	return func(value string) (err error) {
		if *into, err = strconv.ParseBool(value); err != nil {
			return errors.New("must be true or false")
		}
		return nil
	}
}

func timeSpan(into *time.Duration) func(string) error {
	return func(value string) (err error) {
		if *into, err = time.ParseDuration(value); err != nil || *into <= 0 {
			return errors.New("must be a positive duration, such as 30s or 2h")
		}
		return nil
	}
}

func fileContent(into *string, dir string) func(string) error {
	return func(path string) (err error) {
		*into, err = readSecret(resolve(path, dir))
		return err
	}
}

func filePath(into *string, dir string) func(string) error {
	return func(path string) error { return text(into)(resolve(path, dir)) }
}

func (o options) names() []string { return slices.Collect(maps.Keys(o)) }

// unknown names a key, unless it is empty, and the known one that it is most like.
func unknown(what, name string, known []string) error {
	slices.Sort(known)
	list := fmt.Sprintf("the %ss here are %s", what, strings.Join(known, ", "))
	if name == "" {
		return fmt.Errorf("unknown %s; quote any value that holds punctuation; %s", what, list)
	}
	distance := func(to string) int { return levenshtein.ComputeDistance(strings.ToLower(name), to) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(nearest)/2) {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, name, nearest)
	}
	return fmt.Errorf("unknown %s %q; %s", what, name, list)
}
