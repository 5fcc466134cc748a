package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster/video"
	"github.com/urfave/cli/v3"
)

func isMovie(file walk.File) bool { return video.NamesCompressed(file.Path()) }

func isY4M(file walk.File) bool { return hasExtension(file.Path(), ".y4m") }

// namesVideo reports whether an input is named as video, or is a folder that holds
// video and no images.
func namesVideo(input string) bool {
	inputs := []string{input}
	files := walk.Files(inputs)
	return (slices.ContainsFunc(files, isY4M) || slices.ContainsFunc(files, isMovie)) &&
		(files[0].Named() || len(selectFiles(inputs, "").files) == 0)
}

// videoClips returns the clips that inputs name.
func videoClips(cmd *cli.Command, screen *console, inputs []string) (*dataset.Clips, error) {
	if len(inputs) == 0 {
		return nil, usagef("name a video, a folder of frames, or - for standard input")
	}
	var paths, movies []string
	for _, file := range walk.Files(inputs) {
		switch {
		case file.Err != nil && file.Named():
			return nil, file.Err
		case isMovie(file) && !file.Named():
			movies = append(movies, file.Path())
		case file.Named() || isY4M(file) || hasImageExtension(file.Rel) || new(selection).holdsImage(file.Path()):
			paths = append(paths, file.Path())
		}
	}
	switch {
	case paths == nil && movies != nil:
		paths = movies
	case paths == nil:
		return nil, fmt.Errorf("no video and no frames in %s", strings.Join(inputs, ", "))
	case movies != nil: // they are likely to be the originals of the rest
		screen.note("passed over %s of compressed video, such as %s", count(len(movies), "file"), movies[0])
	}
	return clipsIn(cmd, screen, dataset.NewSet(paths...)), nil
}

// clipsIn returns the files of a set as video.
func clipsIn(cmd *cli.Command, screen *console, set *dataset.Set) *dataset.Clips {
	clips := set.Clips()
	clips.Decode, clips.Progress = decodeOptions(cmd), (&stages{screen: screen}).show
	clips.AllowUnrelated = cmd.Bool("video")
	clips.Note = func(text string) { screen.note("%s", text) }
	return clips
}

// stereoPairs returns the pairs that inputs name.
func stereoPairs(cmd *cli.Command, screen *console, inputs []string) (*dataset.Pairs, error) {
	paths, err := findImages(screen, inputs)
	if err != nil {
		return nil, err
	}
	pairs, err := dataset.NewPairs(paths...)
	if err != nil {
		return nil, err
	}
	pairs.Decode, pairs.Progress = decodeOptions(cmd), (&stages{screen: screen}).show
	pairs.Note = func(text string) { screen.note("%s", text) }
	return pairs, nil
}
