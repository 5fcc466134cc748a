package benchmarks

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/internal/escape"
)

// A CompressReport holds what [Compress] measured.
type CompressReport struct {
	Grey     bool    `json:"grey"`
	Go       string  `json:"go"`
	Platform string  `json:"platform"`
	Codecs   []Codec `json:"codecs"`
	// Skipped names the programs that were not found.
	Skipped []string `json:"skipped,omitempty"`
	// Summaries are in the order of Codecs.
	Summaries []Summary       `json:"summaries"`
	Images    []CompressImage `json:"images"`
	Failures  []string        `json:"failures,omitempty"`
}

// A CompressImage holds the points of one image, by codec and setting.
type CompressImage struct {
	Path      string    `json:"path"`
	Width     int       `json:"width"`
	Height    int       `json:"height"`
	TrainedOn []string  `json:"trained_on_by,omitempty"` // the models that learned from it
	Points    [][]Point `json:"points"`
	crops     []crop
}

// A Summary is one codec over all images.
type Summary struct {
	Codec string `json:"codec"`
	// Against has an entry for each of dct, dct-matched and avif that was run.
	Against []Comparison `json:"against"`
	// The processor time of the whole commands, over all images and settings.
	EncodeSecondsPerMegapixel float64 `json:"encode_seconds_per_megapixel"`
	DecodeSecondsPerMegapixel float64 `json:"decode_seconds_per_megapixel"`
	// Overlap counts the images that the model learned from, which flatter it.
	Overlap int `json:"overlap"`
}

// A Comparison holds the BD-rates of a codec against another.
type Comparison struct {
	Reference string `json:"reference"`
	PSNR      Delta  `json:"psnr"`
	SSIM      Delta  `json:"ssim"`
}

// A Delta is the mean of the images' BD-rates. Negative means smaller files.
type Delta struct {
	Percent float64 `json:"percent"`
	// Images counts those on which the two codecs' qualities overlap, and Larger
	// those of them with a positive BD-rate.
	Images int `json:"images"`
	Larger int `json:"larger"`
}

func (d Delta) String() string {
	if d.Images == 0 {
		return "-"
	}
	return fmt.Sprintf("%+.1f%%", d.Percent)
}

func psnrOf(p Point) float64 { return p.PSNR }

// ssimOf returns SSIM in decibels, in which curves are nearly straight.
func ssimOf(p Point) float64 { return min(-10*math.Log10(max(1-p.SSIM, 0)), maxPSNR) }

func (r *CompressReport) delta(reference, test int, quality func(Point) float64) (d Delta) {
	curve := func(points []Point) (curve []RatePoint) {
		for _, p := range points {
			if quality(p) < maxPSNR {
				curve = append(curve, RatePoint{float64(p.Bytes), quality(p)})
			}
		}
		return curve
	}
	for _, img := range r.Images {
		if percent, ok := BDRate(curve(img.Points[reference]), curve(img.Points[test])); ok {
			d.Images++
			d.Percent += (percent - d.Percent) / float64(d.Images)
			if percent > 0 {
				d.Larger++
			}
		}
	}
	return d
}

func (r *CompressReport) summarize() {
	for i, c := range r.Codecs {
		s, megapixels := Summary{Codec: c.Name}, 0.0
		for _, name := range []string{plainDCT, matchedDCT, avif} {
			for k, other := range r.Codecs {
				// A model's file may be called avif.
				if other.Name == name && (name != avif || other.ModelHash == "") {
					s.Against = append(s.Against, Comparison{name, r.delta(k, i, psnrOf), r.delta(k, i, ssimOf)})
				}
			}
		}
		for _, img := range r.Images {
			for _, p := range img.Points[i] {
				megapixels += float64(img.Width*img.Height) / 1e6
				s.EncodeSecondsPerMegapixel += p.EncodeSeconds
				s.DecodeSecondsPerMegapixel += p.DecodeSeconds
			}
			if slices.Contains(img.TrainedOn, c.Name) {
				s.Overlap++
			}
		}
		s.EncodeSecondsPerMegapixel /= megapixels
		s.DecodeSecondsPerMegapixel /= megapixels
		r.Summaries = append(r.Summaries, s)
	}
}

// Rank orders natprior's models by how much smaller than the built-in model's
// their files are at equal PSNR.
func (r *CompressReport) Rank() *Ranking {
	ranking := &Ranking{Images: len(r.Images)}
	table := Table{Title: "Size saved against the built-in model at equal PSNR (BD-rate)", Unit: "%"}
	for i, c := range r.Codecs {
		switch d := r.delta(0, i, psnrOf); {
		case c.ModelHash == "":
		case d.Images == 0:
			ranking.LeftOut = append(ranking.LeftOut, c.Name+": its PSNRs meet the built-in model's on no image")
		default:
			table.Rows = append(table.Rows, Row{
				Model: oneLine(c.Name), Kind: c.kind, Score: 0 - d.Percent, Overlap: r.Summaries[i].Overlap,
			})
		}
	}
	table.rank()
	ranking.Tables = []Table{table}
	return ranking
}

// oneLine keeps a name from breaking a table or steering a terminal.
func oneLine(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func (r *CompressReport) method() string {
	planes := "RGB"
	if r.Grey {
		planes = "luminance"
	}
	return fmt.Sprintf("images: %d, in %s. BD-rates are means over the images; negative is smaller.\n"+
		"Times are processor seconds of the whole command for each megapixel.", len(r.Images), planes)
}

// table returns two rows of headings and a row for each codec.
func (r *CompressReport) table() [][]string {
	rows := [][]string{{""}, {"codec"}}
	for _, c := range r.Summaries[0].Against {
		rows[0], rows[1] = append(rows[0], "vs "+c.Reference, ""), append(rows[1], "PSNR", "SSIM")
	}
	rows[0], rows[1] = append(rows[0], "encode", "decode"), append(rows[1], "s/MP", "s/MP")
	for _, s := range r.Summaries {
		row := []string{oneLine(s.Codec)}
		for _, c := range s.Against {
			row = append(row, c.PSNR.String(), c.SSIM.String())
		}
		rows = append(rows, append(row, fmt.Sprintf("%.3f", s.EncodeSecondsPerMegapixel),
			fmt.Sprintf("%.3f", s.DecodeSecondsPerMegapixel)))
	}
	return rows
}

// remarks says in words where each model wins and loses, and what is missing.
func (r *CompressReport) remarks() (lines []string) {
	verdict := func(name string, c Comparison) string {
		d := c.PSNR
		if d.Percent > 0 {
			return fmt.Sprintf("%s loses to %s: its files are %.1f%% larger at equal PSNR, "+
				"and larger on %d of %d images.", name, c.Reference, d.Percent, d.Larger, d.Images)
		}
		return fmt.Sprintf("%s beats %s by %.1f%% at equal PSNR, and loses on %d of %d images.",
			name, c.Reference, math.Abs(d.Percent), d.Larger, d.Images)
	}
	for i, s := range r.Summaries {
		if len(s.Against) < 2 {
			continue
		}
		name := oneLine(s.Codec)
		switch {
		case s.Codec == codec.DefaultModel && s.Against[1].PSNR.Images > 0:
			lines = append(lines, verdict(name,
				s.Against[1])+" That is what its learned bases gain: all else is alike.")
		case r.Codecs[i].ModelHash != "" && s.Codec != plainDCT && s.Codec != matchedDCT &&
			s.Against[0].PSNR.Images > 0:
			lines = append(lines, verdict(name, s.Against[0]))
		}
		if s.Overlap > 0 {
			lines = append(lines, fmt.Sprintf("%s learned from %d of these images, which flatters it.",
				name, s.Overlap))
		}
		if least := slices.MinFunc(s.Against, func(a, b Comparison) int {
			return a.PSNR.Images - b.PSNR.Images
		}); least.PSNR.Images < len(r.Images) {
			lines = append(lines, fmt.Sprintf("%s and %s reach the same PSNR on only %d of the images.",
				name, least.Reference, least.PSNR.Images))
		}
	}
	for _, skipped := range r.Skipped {
		lines = append(lines, "Skipped "+skipped+".")
	}
	if len(r.Failures) > 0 {
		lines = append(lines, fmt.Sprintf("Images left out because they failed: %d.", len(r.Failures)))
	}
	return lines
}

// WriteText writes the table of BD-rates and times, and what follows from it.
func (r *CompressReport) WriteText(w io.Writer) error {
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s\n\n", r.method())
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range r.table() {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(&text, "\n%s\n", strings.Join(r.remarks(), "\n"))
	_, err := text.WriteTo(w)
	return err
}

// Complete reports whether every image could be measured.
func (r *CompressReport) Complete() bool { return len(r.Failures) == 0 }

// WriteJSON writes the whole report as one line.
func (r *CompressReport) WriteJSON(w io.Writer) error { return escape.WriteJSON(w, r) }

// WriteCSV writes a row for each image, codec and setting.
func (r *CompressReport) WriteCSV(w io.Writer) error {
	text := bytes.NewBufferString("image,width,height,codec,setting,bytes,bits_per_pixel,psnr,ssim," +
		"encode_seconds,decode_seconds,version,model_hash\n")
	for _, img := range r.Images {
		for i, c := range r.Codecs {
			for _, p := range img.Points[i] {
				fmt.Fprintf(text, "%s,%d,%d,%s,%g,%d,%.5f,%.4f,%.6f,%.4f,%.4f,%s,%s\n",
					escape.Cell(img.Path), img.Width, img.Height, escape.Cell(c.Name), p.Setting, p.Bytes,
					p.BitsPerPixel, p.PSNR, p.SSIM, p.EncodeSeconds, p.DecodeSeconds,
					escape.Cell(c.Version), c.ModelHash)
			}
		}
	}
	_, err := text.WriteTo(w)
	return err
}
