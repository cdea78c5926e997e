package textvalue

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"testing"
	"unicode/utf8"
)

func plain(v JSON) any {
	list, object := []any{}, map[string]any{}
	for key, item := range v.Items() {
		list = append(list, plain(item))
		object[string(key)] = list[len(list)-1]
	}
	switch text := string(v.Text()); {
	case v.IsObject():
		return object
	case v.IsArray():
		return list
	case v.IsString():
		return text
	case v.IsNull():
		return nil
	case text == "true" || text == "false":
		return text == "true"
	default:
		return json.Number(text)
	}
}

var (
	beyondStandard = regexp.MustCompile(`(?i)nan|inf|,\s*[\]}]`)
	surrogate      = regexp.MustCompile(`(?i)\\ud[89a-f]`)
)

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -0.5e+3, true, null], "b\n": {"": "\u00e9\ud83d\ude00\\\/x"}}`, ` [ ] `, `"\u0000"`, "", "01", "1.", "-", "1e", ".5", "+1",
		`{"a" 1}`, `{1: 1}`, `[,]`, `[1 2]`, `{} {}`, `"\x"`, `"\u12"`, "\"\t\"", "1\x00", `"\`, `[1}`, "tru", "-true",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, ok := new(Parser).Parse(text)
		switch valid := json.Valid(text); {
		case !utf8.Valid(text), ok && !valid && beyondStandard.Match(text):
		case valid && !ok && (surrogate.Match(text) || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > MaxDepth):
		case ok != valid:
			t.Fatalf("%q is taken as valid: %v", text, ok)
		case ok:
			var want any
			decoder := json.NewDecoder(bytes.NewReader(text))
			decoder.UseNumber()
			if err := decoder.Decode(&want); err != nil || !reflect.DeepEqual(plain(got), want) {
				t.Fatalf("%q gave %#v, want %#v (%v)", text, plain(got), want, err)
			}
		}
	})
}

func TestJSONBeyondTheStandard(t *testing.T) {
	for text, want := range map[string]bool{
		`[NaN, -Infinity, inf,]`: true, `{"a": 1, }`: true, `"\ud83d"`: false, `"\ude00\ud83d"`: false, "nano": false,
		string(bytes.Repeat([]byte("["), 1<<20)): false,
	} {
		if _, ok := new(Parser).Parse([]byte(text)); ok != want {
			t.Errorf("%.40q is taken as valid: %v", text, ok)
		}
	}
}
