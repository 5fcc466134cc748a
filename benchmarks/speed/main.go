//go:build linux || darwin

// Speed times every natprior command and its library call on a small, a usual
// and a ten times larger input, beside the peer where there is one, and prints
// a Markdown table. docs/speed.md has the method and the figures.
//
//	go run ./benchmarks/speed -photo PHOTO.jpg [-exemplar FILE] [-only REGEXP]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/natprior/natprior/raster"
)

var (
	photo    = flag.String("photo", "", "the JPEG `photo` from which inputs are cut, of about 12 megapixels")
	exemplar = flag.String("exemplar", "", "the `image` from which textures are cut (default the photo)")
	only     = flag.String("only", "", "time the rows whose \"command, input\" matches this `regexp`")
	program  = flag.String("natprior", "", "the `program` to time (default a new build)")
	noPeers  = flag.Bool("no-peers", false, "leave the peers out")
	task     = flag.String("task", "", "what a child process is to do; not for users")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *photo == "" || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(); err != nil {
		log.Fatal("speed: ", err)
	}
}

func run() error {
	*exemplar = cmp.Or(*exemplar, *photo)
	for _, path := range []*string{photo, exemplar, program} {
		if *path != "" {
			*path, _ = filepath.Abs(*path)
		}
	}
	info, err := raster.ReadInfo(*photo)
	if err != nil {
		return err
	}
	rows := allRows(size{width: info.Width, height: info.Height})
	if *task != "" {
		return runTask(rows, *task)
	}
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "natprior-speed")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if *program == "" {
		*program = filepath.Join(folder, "natprior")
		if _, err := new(timings).run("", "go", "build", "-o", *program,
			"github.com/natprior/natprior/cmd/natprior"); err != nil {
			return err
		}
	}
	fmt.Printf("%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), runtime.Version())
	fmt.Println("| Command | Input | Seconds | Processor seconds | Peak MB | Library call, " +
		"seconds | Peer | Peer's seconds | Peer's processor seconds | Peer's MB | Peer ÷ natprior |")
	fmt.Println("|---|---|--:|--:|--:|--:|---|--:|--:|--:|--:|")
	for i, r := range rows {
		if wanted.MatchString(r.name + ", " + r.size.String()) {
			cells, err := r.measure(filepath.Join(folder, r.size.String()), i)
			if err != nil {
				return err
			}
			fmt.Printf("| `%s` | %v | %s |\n", r.name, r.size, strings.Join(cells, " | "))
		}
	}
	return nil
}

// measure returns the cells of row number i that follow the input. Rows of one
// size share a folder, with its inputs.
func (r row) measure(folder string, i int) ([]string, error) {
	self, err := os.Executable()
	if err := cmp.Or(err, os.MkdirAll(folder, 0o777)); err != nil {
		return nil, err
	}
	// The system counts a process's peak memory towards that of its children,
	// so this one leaves all images to others.
	child := func(step string) (string, error) {
		return new(timings).run(folder, self, "-photo", *photo, "-exemplar", *exemplar,
			"-task", fmt.Sprint(step, " ", i))
	}
	if _, err := child("make"); err != nil {
		return nil, err
	}
	peer := r.words(r.peer)
	if len(peer) > 0 {
		if _, err := exec.LookPath(peer[0]); err != nil || *noPeers || r.size.alone {
			peer = nil
		}
	}
	for _, line := range r.prepare {
		if command := r.words(line); command[0] == *program || len(peer) > 0 {
			if _, err := new(timings).run(folder, command...); err != nil {
				return nil, err
			}
		}
	}
	var ours, theirs timings
	err = repeat(func() error {
		_, err := ours.run(folder, r.words(r.command)...)
		if err == nil && len(peer) > 0 {
			_, err = theirs.run(folder, peer...)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	answer, err := child("call")
	if err != nil {
		return nil, err
	}
	call, err := strconv.ParseFloat(answer, 64)
	cells := append(ours.cells(), figure(call))
	if len(peer) == 0 {
		return append(cells, make([]string, 5)...), err
	}
	return append(append(append(cells, peer[0]), theirs.cells()...), figure(median(theirs.wall)/median(ours.wall))), err
}

// words fills in a command line. No word of it holds a space.
func (r row) words(line string) []string {
	words := strings.Fields(strings.NewReplacer("{side}", fmt.Sprint(r.size.side), "{cores}",
		fmt.Sprint(runtime.GOMAXPROCS(0))).Replace(line))
	if len(words) > 0 && words[0] == "natprior" {
		words[0] = *program
	}
	return words
}

// runTask makes a row's inputs in the current folder, or prints the time of its
// library call.
func runTask(rows []row, task string) error {
	var step string
	var i int
	if _, err := fmt.Sscan(task, &step, &i); err != nil || i < 0 || i >= len(rows) {
		return fmt.Errorf("there is no task %q", task)
	}
	if step == "make" {
		return rows[i].makeInputs()
	}
	seconds, err := timeCall(rows[i].call(rows[i].size))
	fmt.Print(seconds)
	return err
}
