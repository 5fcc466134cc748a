package figure

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"io"
	"math"
	"strings"
	"testing"
)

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
	if size, err := png.DecodeConfig(&file); err != nil ||
		size.Width != 2*size.Height && size.Width != 2*size.Height+1 {
		t.Errorf("three by two plots of 4:3 gave %dx%d, %v", size.Width, size.Height, err)
	}
}

func TestNamesStayTextInSVG(t *testing.T) {
	const name = `<script>a & "b"</script>`
	var file bytes.Buffer
	if err := WritePlots(&file, SVG, 1,
		Plot{Series: []Series{{name, Line, []float64{1, 2}, []float64{1, 2}}}}); err != nil {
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
