package text

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"flightgate/fileformat/format"
	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

// settings are a table's options. A nil pointer leaves the matter to each file.
type settings struct {
	textvalue.Options
	separator, quote, escape, comment *string
	header                            *bool
	skip, headerRows                  *int
	names                             []string
	encoding                          encoding.Encoding
	maxRecordBytes                    int
	sampleRows                        int // of each file, or zero for a share of the bytes
	detect, drop                      bool
	keepEmptyRows, padShortRows       bool
}

// option has its name first among its spellings.
type option struct {
	spellings string
	of        formats
	set       func(s *settings, value string) error
}

// formats is a set of those that an option applies to.
type formats uint8

const (
	ofCSV formats = 1 << iota
	ofJSON
	ofText
	ofTyped = ofCSV | ofJSON
	ofAll   = ofTyped | ofText
)

var options = []option{
	{"delim sep delimiter separator", ofCSV, setSeparator},
	{"quote", ofCSV, func(s *settings, v string) error { return setMark(&s.quote, v) }},
	{"escape", ofCSV, func(s *settings, v string) error { return setMark(&s.escape, v) }},
	{"comment", ofCSV, func(s *settings, v string) error { s.comment = &v; return nil }},
	{"header", ofCSV, func(s *settings, v string) error { s.header = new(bool); return setFlag(s.header, v) }},
	{"header_rows", ofCSV, func(s *settings, v string) error { return setCount(&s.headerRows, v, 1) }},
	{"names column_names", ofCSV, setNames},
	{"auto_detect", ofTyped, func(s *settings, v string) error { return setFlag(&s.detect, v) }},
	{"keep_empty_rows", ofCSV, func(s *settings, v string) error { return setFlag(&s.keepEmptyRows, v) }},
	{"null_padding", ofCSV, func(s *settings, v string) error { return setFlag(&s.padShortRows, v) }},
	{"decimal_separator", ofCSV, func(s *settings, v string) error { return setOneOf(&s.Decimal, v, ".,") }},
	{"thousands", ofCSV, func(s *settings, v string) error { return setOneOf(&s.Thousands, v, ".,' ") }},
	{"skip skiprows", ofCSV | ofText, func(s *settings, v string) error { return setCount(&s.skip, v, 0) }},
	{"nullstr nullvalue", ofAll, func(s *settings, v string) error { s.Nulls = listOr(v, []string{v}); return nil }},
	{"encoding charset", ofAll, setEncoding},
	{"compression", ofAll, checkCompression},
	{"max_record_size max_line_size maximum_line_size maximum_object_size", ofAll, setMaxRecord},
	{"dateformat date_format", ofAll, func(s *settings, v string) (err error) { s.Dates, err = textvalue.TimeLayout(v); return err }},
	{"timestampformat timestamp_format", ofAll, func(s *settings, v string) (err error) { s.Timestamps, err = textvalue.TimeLayout(v); return err }},
	{"ignore_errors", ofAll, func(s *settings, v string) error { return setFlag(&s.drop, v) }},
	{"mode", ofAll, setMode},
	{"all_varchar primitivesasstring", ofTyped, func(s *settings, v string) error { return setFlag(&s.AllText, v) }},
	{"inferschema", ofTyped, setInference},
	{"sample_size", ofTyped, setSampleSize},
	{"multiline", ofTyped, func(_ *settings, v string) error { return setFlag(new(bool), v) }}, // records may always span lines
}

func (o option) name() string { return strings.Fields(o.spellings)[0] }

func (d driver) options() []option {
	own := map[driver]formats{formatCSV: ofCSV, formatTSV: ofCSV, formatJSON: ofJSON, formatText: ofText}[d]
	return slices.DeleteFunc(slices.Clone(options), func(o option) bool { return o.of&own == 0 })
}

func (d driver) OptionNames() (names []string) {
	for _, o := range d.options() {
		names = append(names, o.name())
	}
	return slices.Sorted(slices.Values(names))
}

// ParseOption leaves the value to Bind, which checks the options together.
func (d driver) ParseOption(spelling, _ string) (string, error) {
	for _, o := range d.options() {
		if slices.Contains(strings.Fields(o.spellings), strings.ToLower(spelling)) {
			return o.name(), nil
		}
	}
	return "", nil
}

func (d driver) parseSettings(given format.Options) (*settings, error) {
	s := &settings{maxRecordBytes: maxRecordBytes, detect: true, keepEmptyRows: true}
	s.Advice, s.AllText = d.advice, d == formatText
	for _, o := range d.options() {
		if value, ok := given[o.name()]; ok {
			before := *s
			if err := o.set(s, value); err != nil {
				return nil, invalid("option %s = %q: %w", o.name(), value, err)
			}
			if other := map[string]string{"mode": "ignore_errors", "inferschema": "all_varchar"}[o.name()]; given[other] != "" &&
				(s.drop != before.drop || s.AllText != before.AllText) {
				return nil, invalid("the options %s and %s disagree; give one", o.name(), other)
			}
		}
	}
	switch s.Decimal {
	case 0:
		s.Decimal = map[byte]byte{'.': ',', ',': '.'}[s.Thousands]
	case s.Thousands:
		return nil, invalid("the options decimal_separator and thousands must differ")
	}
	if s.headerRows != nil {
		if s.header = cmp.Or(s.header, new(true)); !*s.header {
			return nil, invalid("the option header_rows cannot go with header = false")
		}
	}
	if !s.detect { // as in DuckDB
		s.separator, s.header, s.skip = cmp.Or(s.separator, new(usualSeparators[string(d)])), cmp.Or(s.header, new(false)), cmp.Or(s.skip, new(0))
		s.escape = cmp.Or(s.escape, new(""))
	}
	return s, nil
}

// advice ends the error for a value that does not fit its column.
func (d driver) advice(of pushdown.Kind) string {
	var check string
	switch {
	case textvalue.IsMoment(of):
		check = " check dateformat and timestampformat,"
	case textvalue.IsNumber(of) && d != formatJSON:
		check = " check decimal_separator,"
	}
	return ", list the value in nullstr if it means NULL," + check + " or leave such rows out with ignore_errors"
}

// listOr reads a JSON list of strings.
func listOr(value string, otherwise []string) (list []string) {
	if json.Unmarshal([]byte(value), &list) != nil || list == nil {
		return otherwise
	}
	return list
}

func setNames(s *settings, value string) error {
	s.names = listOr(value, strings.Split(value, ","))
	for i, name := range s.names {
		s.names[i] = strings.TrimSpace(name)
	}
	if len(s.names) == 0 || !slices.Equal(s.names, textvalue.DistinctNames(s.names)) {
		return errors.New("give a list of names, none of them empty or repeated")
	}
	return nil
}

// checkCompression sets nothing, as a file's first bytes tell.
func checkCompression(_ *settings, value string) error {
	if !slices.Contains([]string{"auto", "auto_detect", "gzip", "zstd"}, strings.ToLower(value)) {
		return errors.New("give auto, gzip or zstd")
	}
	return nil
}

func setMaxRecord(s *settings, value string) error {
	size, err := humanize.ParseBytes(value)
	if err != nil || size == 0 || size > 1<<30 {
		return errors.New("give a size of up to 1GiB, such as 64MiB")
	}
	s.maxRecordBytes = int(size)
	return nil
}

func setSampleSize(s *settings, value string) (err error) {
	if s.sampleRows, err = strconv.Atoi(value); s.sampleRows == -1 {
		s.sampleRows = math.MaxInt
	} else if err != nil || s.sampleRows < 1 {
		return errors.New("give a number of rows, or -1 for all")
	}
	return nil
}

func setInference(s *settings, value string) error {
	err := setFlag(&s.AllText, value)
	s.AllText = !s.AllText
	return err
}

func setMode(s *settings, value string) error {
	if s.drop = strings.EqualFold(value, "dropmalformed"); !s.drop && !strings.EqualFold(value, "failfast") {
		return errors.New("give failfast or dropmalformed; a value that does not fit never becomes NULL")
	}
	return nil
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

func setEncoding(s *settings, name string) error {
	for _, spelt := range []string{name, strings.ReplaceAll(name, "-", "")} {
		if s.encoding, _ = htmlindex.Get(spelt); s.encoding == nil {
			s.encoding, _ = ianaindex.IANA.Encoding(spelt)
		}
		if s.encoding == unicode.UTF8 { // whose decoder would hide malformed bytes
			s.encoding = encoding.Nop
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
