// Package figure draws plots.
package figure

import (
	"errors"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Format is a file format for plots, and its file name extension.
type Format string

// The formats.
const (
	PNG Format = "png"
	SVG Format = "svg"
)

// A Style says how a series is drawn.
type Style int

// The styles.
const (
	Line      Style = iota
	Marked          // a line with a mark at each point
	Histogram       // filled steps; X holds the centres of the bins
	Points          // marks alone
	Segments        // a line from each even point to the next
)

// A Series is one set of points. Points that the axes cannot show (not finite,
// or not positive on a logarithmic axis) are left out.
type Series struct {
	Name  string // for the legend; empty for no entry
	Style Style
	X, Y  []float64
}

// A Plot is one pair of axes.
type Plot struct {
	Title, XLabel, YLabel string
	LogX, LogY            bool
	// Bare leaves out the axes and the grid.
	Bare bool
	// A minimum and a maximum fix the range of an axis, unless they are equal.
	XMin, XMax, YMin, YMax float64
	// LegendBelow puts the legend in the lower right corner, not the upper.
	LegendBelow bool
	// Large keeps a plot of many series at full size beside others.
	Large  bool
	Series []Series
	// Map, unless it is empty, is drawn without axes.
	Map Map
}

// palette is that of Okabe and Ito, which colour-blind readers can tell apart.
var palette = []color.Color{
	color.RGBA{0, 114, 178, 255}, color.RGBA{213, 94, 0, 255}, color.RGBA{0, 158, 115, 255}, color.RGBA{
		204, 121, 167, 255,
	},
	color.RGBA{230, 159, 0, 255}, color.RGBA{86, 180, 233, 255}, color.Black,
}

// WritePlots draws the plots row by row, in the given number of columns.
func WritePlots(w io.Writer, format Format, columns int, plots ...Plot) error {
	if len(plots) == 0 || columns < 1 {
		return errors.New("there is nothing to plot")
	}
	width, height := 7*vg.Inch, 5*vg.Inch
	if len(plots) > 1 && !plots[0].Large {
		width, height = 3.6*vg.Inch, 2.7*vg.Inch
	}
	columns = min(columns, len(plots))
	const pad = 3 * vg.Millimeter
	tiles := draw.Tiles{Rows: (len(plots) + columns - 1) / columns, Cols: columns,
		PadX: pad, PadY: pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad}
	canvas, err := draw.NewFormattedCanvas(width*vg.Length(tiles.Cols), height*vg.Length(tiles.Rows), string(format))
	if err != nil {
		return err
	}
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Rectangle.Path())
	for i, p := range plots {
		built, err := p.build()
		if err != nil {
			return fmt.Errorf("plot %q: %w", p.Title, err)
		}
		built.Draw(tiles.At(page, i%columns, i/columns))
	}
	_, err = canvas.WriteTo(w)
	return err
}

func (p Plot) build() (*plot.Plot, error) {
	out := plot.New()
	out.Title.Text, out.X.Label.Text, out.Y.Label.Text = p.Title, p.XLabel, p.YLabel
	out.Legend.Top = !p.LegendBelow
	for _, style := range []*draw.TextStyle{&out.Title.TextStyle, &out.Legend.TextStyle,
		&out.X.Label.TextStyle, &out.Y.Label.TextStyle, &out.X.Tick.Label, &out.Y.Tick.Label} {
		style.Font.Variant, style.Font.Size = "Sans", style.Font.Size*0.9
	}
	if p.Large {
		out.Legend.ThumbnailWidth, out.Legend.Padding, out.Legend.XOffs, out.Legend.YOffs = 36, 3, -6, 6
	}
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{230}, color.Gray{230}
	switch {
	case len(p.Map.Values) > 0 && p.Map.Columns > 0:
		p.Map.add(out)
		fallthrough
	case p.Bare:
		out.HideAxes()
	default:
		out.Add(grid)
	}
	for i, s := range p.Series {
		if len(s.X) != len(s.Y) {
			return nil, fmt.Errorf("%d x values do not suit %d y values", len(s.X), len(s.Y))
		}
		var points plotter.XYs
		for k, x := range s.X {
			if shown(x, p.LogX) && shown(s.Y[k], p.LogY) {
				points = append(points, plotter.XY{X: x, Y: s.Y[k]})
			}
		}
		if len(points) > 0 {
			s.add(out, points, i)
		}
	}
	if p.YMin != p.YMax {
		out.Y.Min, out.Y.Max = p.YMin, p.YMax
	}
	if p.XMin != p.XMax {
		out.X.Min, out.X.Max = p.XMin, p.XMax
	}
	out.X.Tick.Marker, out.Y.Tick.Marker = plot.TickerFunc(roundTicks), plot.TickerFunc(roundTicks)
	if p.LogX {
		logarithmic(&out.X)
	}
	if p.LogY {
		logarithmic(&out.Y)
	}
	return out, nil
}

func shown(v float64, log bool) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) && (!log || v > 0) }

// add draws the points in the series' style, with the colour of its number.
func (s Series) add(out *plot.Plot, points plotter.XYs, number int) {
	colour := palette[number%len(palette)]
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{
		Color: colour, Width: 1.3, Dashes: plotutil.Dashes(number / len(palette)),
	}}
	marks := &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{
		Color: colour, Radius: 2.3, Shape: draw.CircleGlyph{},
	}}
	if s.Style == Histogram {
		r, g, b, _ := colour.RGBA()
		line.StepStyle, line.Width = plotter.MidStep, 0.5
		line.FillColor = color.NRGBA64{uint16(r), uint16(g), uint16(b), 0x5000}
	}
	var thumbnails []plot.Thumbnailer
	if s.Style != Points {
		thumbnails = append(thumbnails, line)
		length := len(points)
		if s.Style == Segments {
			length = 2
		}
		for part := range slices.Chunk(points, length) {
			piece := *line
			piece.XYs = part
			out.Add(&piece)
		}
	}
	if s.Style == Marked || s.Style == Points {
		out.Add(marks)
		thumbnails = append(thumbnails, marks)
	}
	if s.Name != "" {
		out.Legend.Add(s.Name, thumbnails...)
	}
}

// logarithmic sets the scale of an axis whose range is already known. The
// library would widen an empty range into negative numbers.
func logarithmic(axis *plot.Axis) {
	if !(axis.Min > 0 && axis.Min <= axis.Max) {
		axis.Min, axis.Max = 1, 10
	} else if axis.Min == axis.Max {
		axis.Min, axis.Max = axis.Min/2, axis.Max*2
	}
	axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)
}

// roundTicks labels four to nine multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	exponent := math.Floor(math.Log10((high - low) / 3.5))
	step := math.Pow(10, exponent)
	for _, factor := range []float64{5, 2, 1} {
		if high-low >= 3.5*factor*step {
			step *= factor
			break
		}
	}
	for i, first := 0.0, math.Ceil(low/step); i < 10 && (first+i)*step <= high; i++ {
		value := (first + i) * step
		ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'g', 6, 64)})
	}
	return ticks
}

// logTicks labels the powers of ten and, on a short axis, points between them.
func logTicks(low, high float64) (ticks []plot.Tick) {
	decades := math.Log10(high / low)
	if decades < 0.7 {
		return roundTicks(low, high)
	}
	for e := int(math.Floor(math.Log10(low))); math.Pow10(e) <= high; e++ {
		for digit := 1; digit < 10; digit++ {
			tick := plot.Tick{Value: float64(digit) * math.Pow10(e)}
			if digit == 1 || decades < 2.5 && (digit == 2 || digit == 5) {
				tick.Label = strconv.FormatFloat(tick.Value, 'g', 5, 64)
			}
			ticks = append(ticks, tick)
		}
	}
	return ticks
}
