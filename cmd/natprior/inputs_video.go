package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natprior/natprior/prior/estimate"
	"github.com/urfave/cli/v3"
)

// movieExtensions mark compressed video, which ffmpeg must decode.
var movieExtensions = strings.Fields(".mp4 .m4v .mov .mkv .avi .webm .mpg .mpeg .mts .m2ts .wmv .flv .ogv .3gp .mxf")

func isMovie(path string) bool {
	return slices.Contains(movieExtensions, strings.ToLower(filepath.Ext(path)))
}

// needsDecoding says how to pass compressed video in.
func needsDecoding(cmd *cli.Command, path string) error {
	return fmt.Errorf("%s is compressed video; decode it with: ffmpeg -i %s -f yuv4mpegpipe - | %s - ...", path, shellQuote(path), cmd.FullName())
}

// videoClips returns the clips that inputs name.
func videoClips(cmd *cli.Command, screen *console, inputs []string) (*estimate.Clips, error) {
	if len(inputs) == 0 {
		return nil, usagef("name Y4M video, a folder of frames, or - for standard input")
	}
	if i := slices.IndexFunc(inputs, isMovie); i >= 0 {
		return nil, needsDecoding(cmd, inputs[i])
	}
	clips := estimate.NewClips(inputs...)
	clips.MaxPixels = decodeOptions(cmd).MaxPixels
	clips.Note = func(text string) { screen.note("%s", text) }
	return clips, nil
}
