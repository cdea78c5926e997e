package text

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"

	"flightgate/pushdown"
)

// settings are a table's options. A nil pointer leaves the matter to each file.
type settings struct {
	separator, quote, escape, comment *string
	header                            *bool
	skip, headerRows                  *int
	null                              string
	encoding                          encoding.Encoding
	dates, timestamps                 string // layouts of package time
	decimal, thousands                byte
	allText, drop                     bool
	keepEmptyRows, padShortRows       bool
}

type setter func(s *settings, value string) error

// setters are keyed by each option's spellings.
var setters = bySpelling(map[string]setter{
	"delim sep delimiter separator":    setSeparator,
	"quote":                            func(s *settings, v string) error { return setMark(&s.quote, v) },
	"escape":                           func(s *settings, v string) error { return setMark(&s.escape, v) },
	"comment":                          func(s *settings, v string) error { s.comment = &v; return nil },
	"header":                           func(s *settings, v string) error { s.header = new(bool); return setFlag(s.header, v) },
	"header_rows":                      func(s *settings, v string) error { return setCount(&s.headerRows, v, 1) },
	"skip skiprows":                    func(s *settings, v string) error { return setCount(&s.skip, v, 0) },
	"nullstr nullvalue":                func(s *settings, v string) error { s.null = v; return nil },
	"encoding charset":                 setEncoding,
	"dateformat date_format":           func(s *settings, v string) (err error) { s.dates, err = timeLayout(v); return err },
	"timestampformat timestamp_format": func(s *settings, v string) (err error) { s.timestamps, err = timeLayout(v); return err },
	"decimal_separator":                func(s *settings, v string) error { return setOneOf(&s.decimal, v, ".,") },
	"thousands":                        func(s *settings, v string) error { return setOneOf(&s.thousands, v, ".,' ") },
	"all_varchar primitivesasstring":   func(s *settings, v string) error { return setFlag(&s.allText, v) },
	"inferschema":                      setInference,
	"ignore_errors":                    func(s *settings, v string) error { return setFlag(&s.drop, v) },
	"mode":                             setMode,
	"keep_empty_rows":                  func(s *settings, v string) error { return setFlag(&s.keepEmptyRows, v) },
	"null_padding":                     func(s *settings, v string) error { return setFlag(&s.padShortRows, v) },
	"multiline":                        func(_ *settings, v string) error { return setFlag(new(bool), v) }, // records may always span lines
})

func bySpelling(grouped map[string]setter) map[string]setter {
	all := map[string]setter{}
	for spellings, set := range grouped {
		for name := range strings.FieldsSeq(spellings) {
			all[name] = set
		}
	}
	return all
}

// IsOption reports whether [Sniff] takes an option of this lower-case name.
func IsOption(name string) bool { return setters[name] != nil }

// OptionNames lists the options in order.
func OptionNames() []string { return slices.Sorted(maps.Keys(setters)) }

func parseSettings(options map[string]string) (*settings, error) {
	s := &settings{}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		set := setters[strings.ToLower(name)]
		if set == nil {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "unknown option %q; text files take %s", name, strings.Join(OptionNames(), ", "))
		}
		if err := set(s, options[name]); err != nil {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "option %s = %q: %w", name, options[name], err)
		}
	}
	switch s.decimal {
	case 0:
		s.decimal = map[byte]byte{'.': ',', ',': '.'}[s.thousands]
	case s.thousands:
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "the options decimal_separator and thousands must differ")
	}
	return s, nil
}

func setSeparator(s *settings, value string) error {
	if value = strings.ReplaceAll(value, `\t`, "\t"); value == "" || len(value) > 4 || strings.ContainsAny(value, "\r\n\x00") {
		return errors.New("give one to four bytes that are not a line end")
	}
	s.separator = &value
	return nil
}

func setMark(mark **string, value string) error {
	if value == "\x00" { // Spark's way to say none
		value = ""
	}
	if len(value) > 1 || strings.ContainsAny(value, "\r\n ") {
		return errors.New("give one ASCII character, or nothing")
	}
	*mark = &value
	return nil
}

func setOneOf(mark *byte, value, choices string) error {
	if len(value) != 1 || !strings.Contains(choices, value) {
		return errors.New("give one of the characters " + strconv.Quote(choices))
	}
	*mark = value[0]
	return nil
}

func setFlag(flag *bool, value string) (err error) {
	if *flag, err = strconv.ParseBool(strings.ToLower(value)); err != nil {
		return errors.New("give true or false")
	}
	return nil
}

func setCount(count **int, value string, least int) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < least {
		return errors.New("give a whole number, " + strconv.Itoa(least) + " or more")
	}
	*count = &n
	return nil
}

func setInference(s *settings, value string) error {
	var infer bool
	err := setFlag(&infer, value)
	s.allText = s.allText || !infer
	return err
}

func setMode(s *settings, value string) error {
	if s.drop = strings.EqualFold(value, "dropmalformed"); !s.drop && !strings.EqualFold(value, "failfast") {
		return errors.New("give failfast or dropmalformed; a value that does not fit never becomes NULL")
	}
	return nil
}

func setEncoding(s *settings, name string) error {
	for _, spelt := range []string{name, strings.ReplaceAll(name, "-", "")} {
		if s.encoding, _ = htmlindex.Get(spelt); s.encoding == nil {
			s.encoding, _ = ianaindex.IANA.Encoding(spelt)
		}
		if s.encoding != nil && s.encoding != encoding.Replacement {
			return nil
		}
	}
	return errors.New("give a name such as utf-8, utf-16le, windows-1252 or shift_jis")
}

func valueOr[T any](given *T, otherwise T) T {
	if given != nil {
		return *given
	}
	return otherwise
}
