package main

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"
)

func helpOf(t *testing.T, name string) string {
	var page strings.Builder
	root := rootCommand()
	root.Writer = &page
	if err := root.Run(t.Context(), strings.Fields(name+" --help")); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestFirstHelpFitsOneScreen(t *testing.T) {
	page := helpOf(t, "natprior")
	if strings.Count(page, "\n") > 23 || regexp.MustCompile(`.{81}`).MatchString(page) {
		t.Errorf("the page and a prompt do not fit 80x24:\n%s", page)
	}
	if !regexp.MustCompile(`\n\n +denoise .*\n +restore .*\n +train .*\n +compress .*\n +synth `).MatchString(page) {
		t.Errorf("the jobs do not lead:\n%s", page)
	}
}

func TestEveryCommandShowsExamplesThatParse(t *testing.T) {
	exampleLine := regexp.MustCompile(`(?m)^ +(natprior .*?) +# .*`)
	var check func(cmd *cli.Command, name string)
	check = func(cmd *cli.Command, name string) {
		found := exampleLine.FindAllStringSubmatch(helpOf(t, name), -1)
		if len(found) == 0 {
			t.Errorf("%s has no example", name)
		}
		for _, line := range found {
			if reached, err := dryRun(t.Context(), line[1]); err != nil || !strings.HasPrefix(reached, name) {
				t.Errorf("%q, an example of %s, runs %q: %v", line[1], name, reached, err)
			}
			if len(line[0]) > 80 {
				t.Errorf("%q is too wide", line[0])
			}
		}
		for _, sub := range cmd.Commands {
			check(sub, name+" "+sub.Name)
		}
	}
	check(rootCommand(), "natprior")
}

// dryRun parses a command line and returns the name of the command that would run.
func dryRun(ctx context.Context, line string) (name string, err error) {
	root := rootCommand()
	_ = root.Walk(func(cmd *cli.Command) error {
		if len(cmd.Commands) == 0 {
			cmd.Action = func(context.Context, *cli.Command) error {
				name = cmd.FullName()
				return nil
			}
		}
		return nil
	})
	err = root.Run(ctx, strings.Fields(line))
	return name, err
}
