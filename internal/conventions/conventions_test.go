package conventions

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

const (
	module            = "github.com/natprior/natprior/"
	maxColumns, tabAs = 120, "    "
)

var root = os.DirFS("../..")

// A source is a Go file that was not generated.
type source struct {
	*ast.File
	path, text string
	positions  *token.FileSet
}

func sources(t *testing.T) (all []source) {
	err := fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" {
			return err
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		s := source{path: name, text: string(text), positions: token.NewFileSet()}
		s.File, err = parser.ParseFile(s.positions, name, text, parser.ParseComments|parser.SkipObjectResolution)
		if err == nil && !ast.IsGenerated(s.File) {
			all = append(all, s)
		}
		return err
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("found %d files: %v", len(all), err)
	}
	return all
}

func (s source) isTest() bool { return strings.HasSuffix(s.path, "_test.go") }

// packageRows returns the row of each name in the first column of the table of
// packages, counted from 1.
func packageRows(t *testing.T) map[string]int {
	page, err := fs.ReadFile(root, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	table := regexp.MustCompile(`(?m)^\| Package \|.*\n.*\n((?:\|.*\n)+)`).FindSubmatch(page)
	if table == nil {
		t.Fatal("docs/architecture.md has no table of packages")
	}
	rows := map[string]int{}
	for i, line := range slices.Collect(strings.Lines(string(table[1]))) {
		for _, name := range regexp.MustCompile("`(.*?)/?`").FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
			rows[name[1]] = i + 1
		}
	}
	return rows
}

// A package that the table does not name is in the row of the nearest folder above it.
func TestImportsPointDownTheTableOfPackages(t *testing.T) {
	rows := packageRows(t)
	rowOf := func(folder string) int {
		for name := folder; name != "."; name = path.Dir(name) {
			if rows[name] > 0 {
				return rows[name]
			}
		}
		t.Fatalf("%s is missing from the table", folder)
		return 0
	}
	for _, s := range sources(t) {
		from := path.Dir(s.path)
		for _, spec := range s.Imports {
			to, own := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if !own || s.isTest() {
				continue
			}
			if rowOf(to) < rowOf(from) || strings.HasPrefix(from, "internal/") && !strings.HasPrefix(to, "internal/") {
				t.Errorf("%s imports %s, which stands above it", s.path, to)
			}
		}
	}
}

func TestLinesFitTheirColumns(t *testing.T) {
	for _, s := range sources(t) {
		for i, line := range strings.Split(s.text, "\n") {
			if n := utf8.RuneCountInString(strings.ReplaceAll(line, "\t", tabAs)); n > maxColumns {
				t.Errorf("%s:%d: %d columns", s.path, i+1, n)
			}
		}
	}
}

// The statement in the header of an if must assign something that its condition reads.
func TestIfHeadersDoNoUnrelatedWork(t *testing.T) {
	for _, s := range sources(t) {
		for node := range ast.Preorder(s.File) {
			if header, ok := node.(*ast.IfStmt); ok && header.Init != nil && !feeds(header.Init, header.Cond) {
				t.Errorf("%v: unrelated work in the header", s.positions.Position(header.Pos()))
			}
		}
	}
}

// feeds reports whether each value that a statement computes reaches the condition,
// or is a new variable for the body. Of the results of one call, one is enough.
func feeds(statement ast.Stmt, condition ast.Expr) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return false
	}
	read := 0
	for _, target := range assignment.Lhs {
		if slices.ContainsFunc(slices.Collect(ast.Preorder(condition)), func(node ast.Node) bool {
			e, ok := node.(ast.Expr)
			return ok && types.ExprString(e) == types.ExprString(target)
		}) {
			read++
		}
	}
	return read >= len(assignment.Rhs) || read > 0 && assignment.Tok == token.DEFINE
}

func TestPropertyTestsAreSeeded(t *testing.T) {
	unseeded := regexp.MustCompile(`rapid\.(Make)?Check\(`)
	for _, s := range sources(t) {
		if s.isTest() && unseeded.MatchString(s.text) {
			t.Errorf("%s draws other cases on every run: use property.Check", s.path)
		}
	}
}

func TestOnlyTheProgramNamesFlags(t *testing.T) {
	flag := regexp.MustCompile("(^|[ (`])--[a-z]+")
	for _, s := range sources(t) {
		// Benchmarks and converters run programs, with their flags.
		if s.Name.Name == "main" || s.isTest() || strings.HasPrefix(s.path, "benchmarks/codecs") ||
			s.path == "raster/converters.go" {
			continue
		}
		for node := range ast.Preorder(s.File) {
			if text, ok := node.(*ast.BasicLit); ok && flag.MatchString(text.Value) {
				t.Errorf("%v: %s", s.positions.Position(text.Pos()), text.Value)
			}
		}
	}
}
