package analysis

import (
	"fmt"
	"io"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/mosaic"
)

// A Result is what an analysis found. Its exported fields hold the numbers, all
// finite, and marshal to JSON.
type Result interface {
	// Facts sums the numbers up in a few lines.
	Facts() []Fact
	Pictures() []Picture
}

// A Fact is one line of a summary.
type Fact struct{ Name, Value string }

type facts []Fact

func (f *facts) add(name, format string, args ...any) {
	*f = append(*f, Fact{name, fmt.Sprintf(format, args...)})
}

// A Picture is an image file that is yet to be drawn.
type Picture struct {
	Name  string // such as "basis.png"
	Write func(io.Writer) error
}

// sheetPicture is NAME.png.
func sheetPicture(name string, sheet mosaic.Sheet) Picture {
	return Picture{name + ".png", sheet.WritePNG}
}

// plotPictures are NAME.png and NAME.svg, with the plots in so many columns.
func plotPictures(name string, columns int, plots ...figure.Plot) (pictures []Picture) {
	for _, format := range []figure.Format{figure.PNG, figure.SVG} {
		pictures = append(pictures, Picture{name + "." + string(format), func(w io.Writer) error {
			return figure.WritePlots(w, format, columns, plots...)
		}})
	}
	return pictures
}
