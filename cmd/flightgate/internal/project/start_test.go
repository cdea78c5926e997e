package project

import (
	"testing"

	"flightgate/internal/config"
	"flightgate/internal/storage"
)

func TestProjectsAreToldApartByWhereTheirURLsLead(t *testing.T) {
	pg := func(url string) config.Source {
		return config.Source{Kind: config.Postgres, Location: "postgres://" + url}
	}
	my := func(url string) config.Source { return config.Source{Kind: config.MySQL, Location: "mysql://" + url} }
	s3 := func(endpoint string) config.Source {
		return config.Source{Kind: config.Files, Location: "s3://lake", S3: storage.S3Options{Endpoint: endpoint}}
	}
	t.Setenv("PGDATABASE", "")
	t.Setenv("PGPORT", "")
	root, projects := t.TempDir(), map[string]int{}
	for project, spellings := range [][]config.Source{
		{pg("one@127.0.0.1"), pg("ana@127.0.0.1:5432/one?sslmode=disable"), pg("bo@127.0.0.1/?dbname=one")},
		{pg("two@127.0.0.1"), pg("127.0.0.1?user=two"), pg("bo@127.0.0.1/?dbname=two")},
		{pg("/one?host=/run/a")},
		{pg("/one?host=/run/b")},
		{pg("127.0.0.1/one?port=5433")},
		{my("ana@/shop?socket=/run/a"), my("bo@localhost/shop?socket=/run/a&tinyint1=integer")},
		{my("ana@/shop?socket=/run/b")},
		{s3("http://127.0.0.1:9000"), s3("http://127.0.0.1:9000/")},
		{s3("http://127.0.0.1:9001")},
	} {
		for i, source := range spellings {
			source.Name = "data"
			start, err := startOf(config.File{Sources: []config.Source{source}})
			if err != nil {
				t.Fatal(err)
			}
			folder, _, err := start.claim(root, nil)
			if owner, known := projects[folder]; err != nil || known != (i > 0) || known && owner != project {
				t.Errorf("%s: known is %v, as project %d, and the error %v", source.Location, known, owner, err)
			}
			projects[folder] = project
		}
	}
}
