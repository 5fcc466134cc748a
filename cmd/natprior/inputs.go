package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/walk"
)

// imageExtensions promise an image, so a file that has one and cannot be read is an error.
var imageExtensions = strings.Fields(".jpg .jpeg .jpe .jfif .png .tif .tiff .webp .bmp .pbm .pgm .ppm .pnm .pfm .heic .heif .hif .avif")

// isImage reports whether a file found in a folder is meant as an image.
func isImage(path string) bool {
	return slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(path)))
}

// findImages returns the paths of the files that inputs name and of the
// images in the folders that they name. An input that does not exist is an
// error; what cannot be listed inside a folder is reported and passed over.
func findImages(screen *console, inputs []string) ([]string, error) {
	if len(inputs) == 0 {
		return nil, usagef("name at least one image or folder")
	}
	var paths []string
	others := 0
	for _, file := range walk.Files(inputs) {
		switch {
		case file.Err != nil && file.Named():
			return nil, file.Err
		case file.Err != nil:
			screen.warn("%v", file.Err)
		case file.Named() || isImage(file.Path()):
			paths = append(paths, file.Path())
		default:
			others++
		}
	}
	if len(paths) == 0 {
		return nil, noImages(inputs, others)
	}
	if others > 0 {
		screen.note("passed over %s", count(others, "other file"))
	}
	return paths, nil
}

func noImages(inputs []string, others int) error {
	return fmt.Errorf("no images in %s (%s)", strings.Join(inputs, ", "), count(others, "other file"))
}
