package figure

import (
	"bytes"
	"encoding/xml"
	"image/color"
	"image/png"
	"io"
	"math"
	"strings"
	"testing"
)

func TestSheetShowsEachPatchAtItsOwnScale(t *testing.T) {
	img, err := Sheet{Patches: [][]float32{{-0.001}, {5, -5, 0}, nil, {0}}, Width: 1, Height: 1, Group: 2}.Image()
	if err != nil {
		t.Fatal(err)
	}
	area := map[color.RGBA]int{}
	for y := range img.Rect.Dy() {
		for x := range img.Rect.Dx() {
			area[img.RGBAAt(x, y)]++
		}
	}
	for _, c := range []color.RGBA{{0, 0, 0, 255}, {255, 0, 128, 255}, {128, 128, 128, 255}} {
		if area[c] != 16*16 {
			t.Errorf("%v covers %d pixels, want one enlarged value", c, area[c])
		}
	}
	if _, err := (Sheet{Patches: [][]float32{{1, 2}}, Width: 1, Height: 1}).Image(); err == nil {
		t.Error("a patch of two planes was drawn")
	}
}

func TestPlotsLeaveOutWhatTheAxesCannotShow(t *testing.T) {
	x, y := []float64{0, 1, 2, 3, 4}, []float64{1, 0, math.NaN(), math.Inf(1), 2}
	plots := []Plot{{LogY: true}, {}}
	for _, style := range []Style{Line, Marked, Histogram} {
		plots = append(plots, Plot{LogY: true, Series: []Series{{"a", style, x, y}}})
	}
	var file bytes.Buffer
	if err := WritePlots(&file, PNG, 3, plots...); err != nil {
		t.Fatal(err)
	}
	if size, err := png.DecodeConfig(&file); err != nil || size.Width != 2*size.Height && size.Width != 2*size.Height+1 {
		t.Errorf("three by two plots of 4:3 gave %dx%d, %v", size.Width, size.Height, err)
	}
}

func TestNamesStayTextInSVG(t *testing.T) {
	const name = `<script>a & "b"</script>`
	var file bytes.Buffer
	if err := WritePlots(&file, SVG, 1, Plot{Series: []Series{{name, Line, []float64{1, 2}, []float64{1, 2}}}}); err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for decoder := xml.NewDecoder(&file); ; {
		token, err := decoder.Token()
		if err == io.EOF {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if data, ok := token.(xml.CharData); ok {
			text.Write(data)
		}
	}
	if !strings.Contains(text.String(), name) {
		t.Errorf("the legend is not among the text: %q", text.String())
	}
}
