package keys_test

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// declaredKeys returns the value of each constant whose name begins with Label or Annotation.
func declaredKeys(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	positions := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(positions, path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	// The keys depend on no other package, so it does no harm that imports fail.
	checker := types.Config{Error: func(error) {}}
	checked, _ := checker.Check("keys", positions, files, nil)

	declared := map[string]string{}
	for _, name := range checked.Scope().Names() {
		key, isConstant := checked.Scope().Lookup(name).(*types.Const)
		if isConstant && (strings.HasPrefix(name, "Label") || strings.HasPrefix(name, "Annotation")) {
			declared[name] = constant.StringVal(key.Val())
		}
	}
	return declared
}

func TestManualListsEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/keys.md")
	if err != nil {
		t.Fatal(err)
	}
	declared := declaredKeys(t)
	if len(declared) == 0 {
		t.Fatal("found no keys in the package")
	}
	for name, key := range declared {
		if !strings.Contains(string(manual), "`"+key+"`") {
			t.Errorf("docs/reference/keys.md lacks %q (%s)", key, name)
		}
	}
}
