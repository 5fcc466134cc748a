package escape

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/property"
)

func TestJSONKeepsTextAndShowsNoControls(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + "\u202e\u009b\x7f"
		var line strings.Builder
		var back string
		if WriteJSON(&line, text) != nil || json.Unmarshal([]byte(line.String()), &back) != nil || back != text {
			t.Fatalf("%q came back as %q", text, back)
		}
		if shown := strings.TrimSuffix(line.String(), "\n"); Line(shown) != shown {
			t.Fatalf("%q holds a control", shown)
		}
	})
}

func TestCellsStayText(t *testing.T) {
	for text, want := range map[string]string{
		"a-1.png": `"a-1.png"`, "=1+1": `"'=1+1"`, "a;=1+1;.png": `"a;'=1+1;.png"`,
		`a;"@b`: `"a;'""@b"`, "a\t=1\n=2": `"a\t=1\n=2"`,
	} {
		if got := Cell(text); got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"été 写真.jpg":      "été 写真.jpg",
		"a\nb\x1b[2J\xff": `a\nb\x1b[2J\xff`,
		"a\u202egpj.exe":  `a\u202egpj.exe`,
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestShellReadsQuotedNameBack(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip(err)
	}
	name := rapid.StringOf(rapid.RuneFrom([]rune("aé1 '\"\\$`!*?~#;&|(){}<>=-\n\t\x1b\u202e")))
	script, want := "printf '<%s>'", ""
	for seed := range 500 {
		path := name.Example(seed)
		script += " " + Shell(path)
		if strings.HasPrefix(path, "-") {
			path = "./" + path
		}
		want += "<" + path + ">"
	}
	shell := exec.Command(bash, "-c", script)
	shell.Dir = t.TempDir()
	got, err := shell.Output()
	if err != nil || string(got) != want || strings.ContainsFunc(script, unprintable) {
		t.Errorf("%q printed %q, %v", script, got, err)
	}
}
