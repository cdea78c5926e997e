package writes

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
)

// node is an entry of a folder.
type node struct {
	name     string
	isFolder bool
	content  []byte
}

// disk knows what would be left of a lake after a power cut: each folder as it
// was last synced, and no content of a file that was not closed by then.
type disk struct {
	root     string
	synced   map[string][]node
	unclosed []fs.FileInfo
}

func (d *disk) read(folder string) (nodes []node) {
	entries, _ := os.ReadDir(filepath.Join(d.root, folder)) // one that is gone is empty
	for _, entry := range entries {
		next := node{name: entry.Name(), isFolder: entry.IsDir()}
		if name := path.Join(folder, next.name); !next.isFolder && !slices.ContainsFunc(d.unclosed, d.is(name)) {
			next.content, _ = os.ReadFile(filepath.Join(d.root, name)) // as above
		}
		nodes = append(nodes, next)
	}
	return nodes
}

func (d *disk) is(name string) func(fs.FileInfo) bool {
	info, err := os.Stat(filepath.Join(d.root, name))
	return func(other fs.FileInfo) bool { return err == nil && os.SameFile(info, other) }
}

func (d *disk) follow(kind, name string) (err error) {
	switch kind {
	case "create":
		var info fs.FileInfo
		info, err = os.Stat(filepath.Join(d.root, name))
		d.unclosed = append(d.unclosed, info)
	case "close":
		d.unclosed = slices.DeleteFunc(d.unclosed, d.is(name))
	case "sync":
		d.synced[name] = d.read(name)
	}
	return err
}

// cut writes out what is left. A lucky folder keeps its unsynced changes.
func (d *disk) cut(into, folder string, lucky func() bool) error {
	nodes := d.synced[folder]
	if lucky() {
		nodes = d.read(folder)
	}
	err := os.MkdirAll(filepath.Join(into, folder), 0o777)
	for _, each := range nodes {
		if name := path.Join(folder, each.name); err == nil && each.isFolder {
			err = d.cut(into, name, lucky)
		} else if err == nil {
			err = os.WriteFile(filepath.Join(into, name), each.content, 0o666)
		}
	}
	return err
}

func TestPowerCutAtEveryStep(t *testing.T) {
	eachScenario(t, func(t *testing.T, _ string, s scenario) {
		d := &disk{root: s.newLake(t), synced: map[string][]node{}}
		must(t, fs.WalkDir(os.DirFS(d.root), ".", func(name string, _ fs.DirEntry, err error) error {
			d.synced[name] = d.read(name)
			return err
		}))
		random, store := rand.New(rand.NewPCG(1, 2)), &stepped{}
		var lakes []string
		const luckyCuts = 2
		cut := func(string, string) (err error) {
			for i := 0; i <= luckyCuts && err == nil; i++ {
				lakes = append(lakes, t.TempDir())
				err = d.cut(lakes[len(lakes)-1], ".", func() bool { return i > 0 && random.IntN(2) == 0 })
			}
			return err
		}
		source := open(t, d.root, store.options())
		store.before, store.after = cut, d.follow
		must(t, s.run(source))
		acknowledged := len(lakes)
		must(t, cut("", ""))
		for i, root := range lakes {
			if rows := s.restart(t, root); i >= acknowledged {
				equal(t, rows, s.after)
			}
		}
	})
}
