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
	Grey     bool   `json:"grey"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// Rates are those that were asked for, if any.
	Rates  []float64 `json:"rates,omitempty"`
	Codecs []Codec   `json:"codecs"`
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
	// Against has an entry for each of dct, dct-matched and avif that was run for the same lossy goal.
	Against []Comparison `json:"against"`
	// BitsPerPixel is the mean over the images, for a lossless codec.
	BitsPerPixel float64 `json:"bits_per_pixel,omitzero"`
	// The processor time of the whole commands, over all images and settings.
	EncodeSecondsPerMegapixel float64 `json:"encode_seconds_per_megapixel"`
	DecodeSecondsPerMegapixel float64 `json:"decode_seconds_per_megapixel"`
	// Overlap counts the images that the model learned from, which flatter it.
	Overlap int `json:"overlap"`
}

// A Comparison holds the BD-rates of a codec against another.
type Comparison struct {
	Reference   string `json:"reference"`
	PSNR        Delta  `json:"psnr"`
	SSIM        Delta  `json:"ssim"`
	SSIMULACRA2 Delta  `json:"ssimulacra2"`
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

func psnrOf(p Point) float64  { return p.PSNR }
func scoreOf(p Point) float64 { return p.SSIMULACRA2 }

// codecsFor returns the indices of the codecs that are set for a goal.
func (r *CompressReport) codecsFor(goal Goal) (indices []int) {
	for i, c := range r.Codecs {
		if c.Goal == goal {
			indices = append(indices, i)
		}
	}
	return indices
}

// ssimOf returns SSIM in decibels, in which curves are nearly straight.
func ssimOf(p Point) float64 { return min(-10*math.Log10(max(1-p.SSIM, 0)), maxPSNR) }

func (r *CompressReport) delta(reference, test int, quality func(Point) float64) (d Delta) {
	curve := func(points []Point) (curve []RatePoint) {
		for _, p := range points {
			if p.PSNR < maxPSNR && quality(p) < maxPSNR {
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
				if other.family == name && other.Goal == c.Goal && (name != avif || other.ModelHash == "") &&
					c.Goal != Lossless {
					s.Against = append(s.Against,
						Comparison{other.Name, r.delta(k, i, psnrOf), r.delta(k, i, ssimOf), r.delta(k, i, scoreOf)})
				}
			}
		}
		for _, img := range r.Images {
			for _, p := range img.Points[i] {
				megapixels += float64(img.Width*img.Height) / 1e6
				s.EncodeSecondsPerMegapixel += p.EncodeSeconds
				s.DecodeSecondsPerMegapixel += p.DecodeSeconds
			}
			if c.Goal == Lossless {
				s.BitsPerPixel += img.Points[i][0].BitsPerPixel / float64(len(r.Images))
			}
			if c.ModelHash != "" && slices.Contains(img.TrainedOn, c.family) {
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
		case c.ModelHash == "" || c.Goal != ForPSNR:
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

// titles head the tables.
var titles = map[Goal]string{
	ForPSNR: "Set for PSNR", ForLooks: "Set for looks, as SSIMULACRA2 measures them", Lossless: "Lossless",
}

// table returns two rows of headings and a row for each codec of a goal, or nil if it has none.
func (r *CompressReport) table(goal Goal) [][]string {
	codecs := r.codecsFor(goal)
	if codecs == nil {
		return nil
	}
	rows := [][]string{{""}, {"codec"}}
	for _, i := range codecs {
		rows = append(rows, []string{oneLine(r.Codecs[i].Name)})
	}
	column := func(above, heading string, cell func(s Summary, c Codec) string) {
		rows[0], rows[1] = append(rows[0], above), append(rows[1], heading)
		for k, i := range codecs {
			rows[2+k] = append(rows[2+k], cell(r.Summaries[i], r.Codecs[i]))
		}
	}
	for k, c := range r.Summaries[codecs[0]].Against {
		above := "vs " + c.Reference
		if goal == ForLooks {
			column(above, "SSIMULACRA2", func(s Summary, _ Codec) string { return s.Against[k].SSIMULACRA2.String() })
		} else {
			column(above, "PSNR", func(s Summary, _ Codec) string { return s.Against[k].PSNR.String() })
			column("", "SSIM", func(s Summary, _ Codec) string { return s.Against[k].SSIM.String() })
		}
	}
	if goal == Lossless {
		column("bits per", "pixel", func(s Summary, _ Codec) string { return fmt.Sprintf("%.3f", s.BitsPerPixel) })
	}
	column("encode", "s/MP", func(s Summary, _ Codec) string {
		return fmt.Sprintf("%.3f", s.EncodeSecondsPerMegapixel)
	})
	column("decode", "s/MP", func(s Summary, _ Codec) string {
		return fmt.Sprintf("%.3f", s.DecodeSecondsPerMegapixel)
	})
	column("", "what it is", func(_ Summary, c Codec) string { return c.Label })
	return rows
}

// verdicts says in words where the model of codec i wins or loses.
func (r *CompressReport) verdicts(i int) (lines []string) {
	s, c := r.Summaries[i], r.Codecs[i]
	name, measure, deltaOf := oneLine(c.Name), "PSNR", func(c Comparison) Delta { return c.PSNR }
	if c.Goal == ForLooks {
		measure, deltaOf = "SSIMULACRA2", func(c Comparison) Delta { return c.SSIMULACRA2 }
	}
	verdict := func(against Comparison, remark string) {
		switch d := deltaOf(against); {
		case d.Images == 0:
		case d.Percent > 0:
			lines = append(lines,
				fmt.Sprintf("%s loses to %s: its files are %.1f%% larger at equal %s, and larger on %d of %d images.%s",
					name, against.Reference, d.Percent, measure, d.Larger, d.Images, remark))
		default:
			lines = append(lines, fmt.Sprintf("%s beats %s by %.1f%% at equal %s, and loses on %d of %d images.%s",
				name, against.Reference, math.Abs(d.Percent), measure, d.Larger, d.Images, remark))
		}
	}
	switch {
	case c.ModelHash == "" || c.family == plainDCT || c.family == matchedDCT:
	case c.family == codec.DefaultModel:
		verdict(s.Against[1], " The two differ only in their bases.")
	default:
		verdict(s.Against[0], "")
	}
	least := slices.MinFunc(s.Against, func(a, b Comparison) int { return deltaOf(a).Images - deltaOf(b).Images })
	if n := deltaOf(least).Images; n < len(r.Images) {
		lines = append(lines, fmt.Sprintf("%s and %s reach the same %s on only %d of the images.",
			name, least.Reference, measure, n))
	}
	return lines
}

// remarks says in words where each model wins and loses, and what is missing.
func (r *CompressReport) remarks() (lines []string) {
	for i, s := range r.Summaries {
		if len(s.Against) >= 2 {
			lines = append(lines, r.verdicts(i)...)
		}
		overlap := fmt.Sprintf("%s learned from %d of these images, which flatters it.",
			oneLine(r.Codecs[i].family), s.Overlap)
		if s.Overlap > 0 && !slices.Contains(lines, overlap) {
			lines = append(lines, overlap)
		}
	}
	if slices.ContainsFunc(r.Codecs, func(c Codec) bool { return c.Encode[0] == "ffmpeg" }) {
		lines = append(lines, "Codecs that run through ffmpeg have the time that it takes to start in theirs.")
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
	fmt.Fprintln(&text, r.method())
	for _, goal := range Goals {
		rows, table := r.table(goal), tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		if rows != nil {
			fmt.Fprintf(&text, "\n%s:\n", titles[goal])
		}
		for _, row := range rows {
			fmt.Fprintln(table, strings.Join(row, "\t"))
		}
		if err := table.Flush(); err != nil {
			return err
		}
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
		"encode_seconds,decode_seconds,version,model_hash,ssimulacra2\n")
	for _, img := range r.Images {
		for i, c := range r.Codecs {
			for _, p := range img.Points[i] {
				fmt.Fprintf(text, "%s,%d,%d,%s,%g,%d,%.5f,%.4f,%.6f,%.4f,%.4f,%s,%s,%.3f\n",
					escape.Cell(img.Path), img.Width, img.Height, escape.Cell(c.Name), p.Setting, p.Bytes,
					p.BitsPerPixel, p.PSNR, p.SSIM, p.EncodeSeconds, p.DecodeSeconds,
					escape.Cell(c.Version), c.ModelHash, p.SSIMULACRA2)
			}
		}
	}
	_, err := text.WriteTo(w)
	return err
}
