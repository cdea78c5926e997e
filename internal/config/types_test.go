package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestTypesReachEveryKindOfSource(t *testing.T) {
	const want = `"price" DECIMAL(9,2), "id" VARCHAR`
	typesOf := func(s Source) string {
		return s.Tables["t"].Types + s.Cluster.Topics["t"].Types + s.FileTables["t"]["types"]
	}
	for _, url := range []string{"s3://b/p", "postgres://h/d", "mysql://h/d", "sqlite:a.db", "kafka://h:1", "grpc://h:1"} {
		for _, given := range []string{`{price: "DECIMAL(9,2)", id: VARCHAR}`, "'" + want + "'"} {
			file, err := parseFile([]byte("sources:\n  s:\n    url: "+url+"\n    tables:\n      t:\n        types: "+given), "")
			if err != nil || typesOf(file.Sources[0]) != want {
				t.Errorf("%s with %s: got %+v, %v", url, given, file.Sources, err)
			}
		}
		if source, err := Locate(url+"?types.t="+want, ""); err != nil || typesOf(source) != want || strings.Contains(source.Location, "types") {
			t.Errorf("%s: got %+v, %v", url, source, err)
		}
		for query, refusal := range map[string]string{
			"types=a INT": "types.orders=", "types.t=a INT&types.t=b INT": "twice", "types.t=a NUMBER": "must list columns", "types.t=": "must list columns",
		} {
			if _, err := Locate(url+"?"+query, ""); err == nil || !strings.Contains(err.Error(), refusal) {
				t.Errorf("%s?%s: got %v", url, query, err)
			}
		}
	}
}

func TestTypesGoWithPartitionOptions(t *testing.T) {
	for _, source := range []string{
		`"sqlite:a.db?partition_column=t.id&types.t=a INT"`,
		`{url: "sqlite:a.db?types.t=a INT", tables: {t: {partition_column: id}}}`,
		`{url: "sqlite:a.db?partition_column=t.id", tables: {t: {types: a INT}}}`,
	} {
		file, err := parseFile([]byte("sources:\n  s: "+source), "")
		if err != nil || file.Sources[0].Tables["t"] != (Table{PartitionColumn: "id", Types: "a INT"}) {
			t.Errorf("%s: got %+v, %v", source, file.Sources, err)
		}
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	dir := t.TempDir()
	load := func(encode func(string) (string, error)) (File, error) {
		for name, text := range map[string]string{
			"a.yaml": "sources:\r\n  łódź:\r\n    url: mysql://h/d\r\n    password_file: secret\r\n...\r\n", "secret": "pé\r\n",
		} {
			encoded, err := encode(text)
			if err != nil || os.WriteFile(filepath.Join(dir, name), []byte(encoded), 0o600) != nil {
				t.Fatal("cannot write", name)
			}
		}
		return Load(filepath.Join(dir, "a.yaml"))
	}
	want := []Source{{Name: "łódź", Kind: MySQL, Location: "mysql://h/d", Database: "d", Password: "pé"}}
	for _, encode := range []func(string) (string, error){
		unicode.UTF8.NewEncoder().String, unicode.UTF8BOM.NewEncoder().String,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	} {
		if file, err := load(encode); err != nil || !reflect.DeepEqual(file.Sources, want) || !file.ending.marked {
			t.Errorf("got %+v, %v", file, err)
		}
	}
	_, err := load(func(text string) (string, error) { return strings.ReplaceAll(text, "ó", "\xf3"), nil })
	if err == nil || !strings.Contains(err.Error(), "save it as UTF-8") {
		t.Errorf("Windows-1252 gave %v", err)
	}
}

func FuzzLocate(f *testing.F) {
	for _, url := range []string{
		"postgres://u:p%40@[::1]:1,h/d?sslmode=require&partition_column=t.id&types.t=a INT", "sqlite:///a%20b.db?max_connections=2",
		"s3://b/p?region=r", "kafka://u@h:1,g:2?sasl=plain", "grpc+tls://u:p@h:1/c?dialect=generic",
	} {
		f.Add(url)
	}
	f.Fuzz(func(t *testing.T, url string) {
		if !strings.Contains(url, "://") || strings.Contains(url, "_file") { // which would open whatever the fuzzer names
			t.Skip()
		}
		if source, err := Locate(url, t.TempDir()); err == nil && (source.Kind == "" || source.Location == "") {
			t.Errorf("got %+v", source)
		}
	})
}
