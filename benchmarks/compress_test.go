package benchmarks

import (
	"bytes"
	"encoding/csv"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster"
)

// curve returns points on which size doubles with every 6 dB.
func curve(factor float64, qualities ...float64) (points []RatePoint) {
	for _, q := range qualities {
		points = append(points, RatePoint{factor * math.Exp2(q/6), q})
	}
	return points
}

func TestBDRateOfKnownCurves(t *testing.T) {
	reference := curve(100, 28, 32, 36, 41)
	// The point that is larger and worse than another does not count.
	if got, ok := BDRate(reference, append(curve(80, 45, 30, 37), RatePoint{1e6, 31})); !ok || math.Abs(got+20) > 1e-6 {
		t.Errorf("a curve 20%% smaller: %v, %v", got, ok)
	}
	// The logarithm of the ratio rises evenly from 0 to 1 over the shared range.
	if got, ok := BDRate([]RatePoint{{1, 0}, {math.E, 1}}, []RatePoint{{1, 0}, {math.Exp(4), 2}}); !ok ||
		math.Abs(got-100*math.Expm1(0.5)) > 1e-6 {
		t.Errorf("a steeper line: %v, %v", got, ok)
	}
	for _, test := range [][]RatePoint{curve(1, 42, 50), curve(1, 33), nil} {
		if got, ok := BDRate(reference, test); ok {
			t.Errorf("%v has a BD-rate of %v", test, got)
		}
	}
}

func TestReportsSayWhoLosesAndKeepNamesAsText(t *testing.T) {
	const path, model = "=cmd|<script>.png", "<b>%s\n.prior"
	r := &CompressReport{Images: []CompressImage{{Path: path, Width: 10, Height: 10}}}
	r.Images[0].crops = []crop{{name: model, pixels: raster.New(2, 2, 1, false, raster.Uint8)}}
	for i, name := range []string{"coding", model, matchedDCT, plainDCT} {
		r.Codecs = append(r.Codecs, natpriorCodec("natprior", name, name, [8]byte{1}, ForPSNR, 5))
		var points []Point
		for _, p := range curve([]float64{60, 125, 80, 100}[i], 24, 30, 36, 42, 48) {
			points = append(points, Point{Bytes: int64(p.Size), BitsPerPixel: p.Size / 1e4,
				PSNR: p.Quality, SSIM: 1 - 1/p.Quality})
		}
		r.Images[0].Points = append(r.Images[0].Points, points)
	}
	r.summarize()
	written := func(write func(io.Writer) error) string {
		var out bytes.Buffer
		if err := write(&out); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	text := written(r.WriteText)
	for _, want := range []string{"coding beats dct-matched by 25.0%",
		`\n.prior" loses to dct: its files are 25.0% larger`, "-40.0%"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	if page := written(r.WriteHTML); strings.Contains(page, "<script") || strings.Contains(page, "<b>%s") ||
		!strings.Contains(page, "&lt;script&gt;") {
		t.Error("a name became markup")
	}
	if rows, err := csv.NewReader(strings.NewReader(written(r.WriteCSV))).ReadAll(); err != nil ||
		len(rows) != 21 || rows[1][0] != "'"+path {
		t.Errorf("%v: %q", err, rows)
	}
	if rows := r.Rank().Tables[0].Rows; rows[0].Model != "coding" || math.Abs(rows[1].Score+100.0/3) > 0.01 {
		t.Errorf("ranking %+v", rows)
	}
}
