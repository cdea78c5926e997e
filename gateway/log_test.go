package gateway

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Only Err redacts, so no log line may get an error's text, or any value, by another way.
func TestErrorsReachTheLogOnlyThroughErr(t *testing.T) {
	bypass := regexp.MustCompile(`^(Msgf|Interface|Any|Fields)\(|^Str\("error"|^(Str|Strs|Msg)\(.*(\w\.Error\(\)|\.Message\(\)|\berr\b)`)
	files, lines := token.NewFileSet(), 0
	inspect := func(node ast.Node) {
		call, ok := node.(*ast.CallExpr)
		if !ok || !strings.HasSuffix(strings.TrimSuffix(types.ExprString(call.Fun), "f"), ".Msg") {
			return
		}
		for lines++; ok; {
			method, isMethod := call.Fun.(*ast.SelectorExpr)
			if !isMethod {
				break
			}
			if text := types.ExprString(&ast.CallExpr{Fun: method.Sel, Args: call.Args}); bypass.MatchString(text) {
				t.Errorf("%s: %s may log a row; use Err", files.Position(method.Sel.Pos()), text)
			}
			call, ok = method.X.(*ast.CallExpr)
		}
	}
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".cache" || entry.Name() == "tests") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err == nil {
			for node := range ast.Preorder(file) {
				inspect(node)
			}
		}
		return err
	})
	if err != nil || lines == 0 {
		t.Errorf("found %d log lines: %v", lines, err)
	}
}
