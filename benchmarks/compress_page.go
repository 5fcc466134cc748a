package benchmarks

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/raster"
)

// plots returns each codec's mean quality against its mean rate, point by point, over the rates of the first.
func (r *CompressReport) plots() (plots []figure.Plot) {
	add := func(goal Goal, label string, quality func(Point) float64) {
		p := figure.Plot{Title: titles[goal], XLabel: "bits per pixel", YLabel: label, LegendBelow: true, Large: true}
		for _, i := range r.codecsFor(goal) {
			n := len(r.Images[0].Points[i])
			s := figure.Series{Name: r.Codecs[i].Label, Style: figure.Marked, X: make([]float64, n),
				Y: make([]float64, n)}
			for _, img := range r.Images {
				for j, point := range img.Points[i] {
					s.X[j] += point.BitsPerPixel / float64(len(r.Images))
					s.Y[j] += quality(point) / float64(len(r.Images))
				}
			}
			p.Series = append(p.Series, s)
		}
		if p.Series != nil {
			p.XMax = 1.25 * slices.Max(p.Series[0].X)
			plots = append(plots, p)
		}
	}
	add(ForPSNR, "PSNR, dB", psnrOf)
	add(ForPSNR, "SSIM, as -10 log10(1 - SSIM) dB", ssimOf)
	add(ForLooks, "SSIMULACRA2", scoreOf)
	if plots != nil {
		return plots
	}
	p := figure.Plot{Title: titles[Lossless], XLabel: "seconds to encode a megapixel", YLabel: "bits per pixel"}
	for i, s := range r.Summaries {
		p.Series = append(p.Series, figure.Series{Name: r.Codecs[i].Label, Style: figure.Points,
			X: []float64{s.EncodeSecondsPerMegapixel}, Y: []float64{s.BitsPerPixel}})
	}
	return []figure.Plot{p}
}

// WriteSVG writes the rate-distortion curves as SVG.
func (r *CompressReport) WriteSVG(w io.Writer) error {
	return figure.WritePlots(w, figure.SVG, 2, r.plots()...)
}

// WritePNG writes the rate-distortion curves as PNG.
func (r *CompressReport) WritePNG(w io.Writer) error {
	return figure.WritePlots(w, figure.PNG, 2, r.plots()...)
}

const pageStart = `<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>natprior compression benchmark</title>
<style>
body { font: 16px/1.4 system-ui, sans-serif; margin: 2em; color: #111; background: #fff }
table { border-collapse: collapse }
td, th { padding: .2em .8em; text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.wide { overflow-x: auto }
td:first-child, th:first-child, td:last-child, th:last-child { text-align: left }
th[colspan] { text-align: center }
tbody tr { border-top: 1px solid #ccc }
h3, dd, figcaption { overflow-wrap: anywhere }
.plot { width: 100%; max-width: 1200px }
.crops { display: flex; flex-wrap: wrap; gap: 8px }
figure { margin: 0; width: min-content; font-size: 14px }
figure img { image-rendering: pixelated; display: block }
</style>
<h1>Compression benchmark</h1>
`

// A page is HTML under construction.
type page struct{ bytes.Buffer }

// add writes markup with its texts escaped.
func (p *page) add(markup string, texts ...string) {
	for _, text := range texts {
		before, after, _ := strings.Cut(markup, "%s")
		p.WriteString(before + html.EscapeString(strings.ToValidUTF8(text, "\uFFFD")))
		markup = after
	}
	p.WriteString(markup + "\n")
}

func dataURL(mediaType string, write func(io.Writer) error) (string, error) {
	var data bytes.Buffer
	err := write(&data)
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data.Bytes()), err
}

// WriteHTML writes one page that needs no other file: the table, the curves,
// crops from files of equal size, and the commands.
func (r *CompressReport) WriteHTML(w io.Writer) error {
	var p page
	p.add(pageStart+"<p>%s</p>", r.method())
	for _, goal := range Goals {
		r.addTable(&p, goal)
	}
	for _, remark := range r.remarks() {
		p.add("<p>%s</p>", remark)
	}
	// The text of an SVG would take whatever font the browser has, and might not fit its place.
	plots, err := dataURL("image/png", r.WritePNG)
	if err != nil {
		return err
	}
	p.add(`<h2>Rate and distortion</h2><img class="plot" alt="quality against bits per pixel" src="%s">`, plots)
	p.add("<h2>Crops at equal file size</h2><p>The busiest part of some images, at twice its size. " +
		"Each codec is set as near to one size as it allows.</p>")
	for _, img := range r.Images {
		if err := img.addCrops(&p); err != nil {
			return err
		}
	}
	p.add("<h2>Commands</h2><dl>")
	for _, c := range r.Codecs {
		version := c.Version
		if c.ModelHash != "" {
			version += ", model " + c.ModelHash
		}
		p.add("<dt><b>%s</b>: %s<dd><code>%s</code>, for {q} in %s<dd><code>%s</code>",
			c.Name, version, strings.Join(c.Encode, " "), fmt.Sprint(c.Settings), strings.Join(c.Decode, " "))
	}
	p.add("</dl></html>")
	_, err = p.WriteTo(w)
	return err
}

func (r *CompressReport) addTable(p *page, goal Goal) {
	rows := r.table(goal)
	if rows == nil {
		return
	}
	p.add(`<h2>%s</h2><div class="wide"><table><thead><tr>`, titles[goal])
	for i := 0; i < len(rows[0]); i++ {
		// A reference's name spans its two measures.
		if rows[1][i] == "PSNR" {
			p.add(`<th colspan="2">%s`, rows[0][i])
			i++
		} else {
			p.add("<th>%s", rows[0][i])
		}
	}
	p.add("<tr>")
	for _, heading := range rows[1] {
		p.add("<th>%s", heading)
	}
	p.add("<tbody>")
	for _, row := range rows[2:] {
		p.add("<tr>"+strings.Repeat("<td>%s", len(row)), row...)
	}
	p.add("</table></div>")
}

func (img *CompressImage) addCrops(p *page) error {
	if img.crops == nil {
		return nil
	}
	p.add(`<h3>%s</h3><div class="crops">`, img.Path)
	for _, c := range img.crops {
		url, err := dataURL("image/png", func(w io.Writer) error {
			c.pixels.Meta = raster.Metadata{}
			_, err := raster.Encode(w, &raster.File{Pages: []*raster.Image{c.pixels}},
				raster.EncodeOptions{Format: raster.PNG})
			return err
		})
		if err != nil {
			return err
		}
		figures := ""
		if c.Bytes > 0 {
			figures = fmt.Sprintf("%d bytes, %.2f dB, SSIMULACRA2 %.1f", c.Bytes, c.PSNR, c.SSIMULACRA2)
		}
		p.add(`<figure><img alt="%s" width="%s" src="%s"><figcaption><b>%s</b><br>%s</figcaption></figure>`,
			c.name, fmt.Sprint(2*c.pixels.Width), url, c.name, figures)
	}
	p.add("</div>")
	return nil
}
