package faults

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestGuaranteesCiteOnlyTestsThatExist(t *testing.T) {
	project := os.DirFS("../..")
	declaration := regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	declared := map[string]bool{}
	err := fs.WalkDir(project, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(project, path)
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			declared[string(match[1])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	page, err := fs.ReadFile(project, "docs/guarantees.md")
	cited := regexp.MustCompile(`\bTest[A-Z]\w+`).FindAllString(string(page), -1)
	if len(cited) == 0 {
		t.Fatalf("the page cites no test: %v", err)
	}
	for _, name := range cited {
		if !declared[name] {
			t.Errorf("%s does not exist", name)
		}
	}
}
