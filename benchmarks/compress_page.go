package benchmarks

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/raster"
)

// plots returns each codec's mean quality against its mean rate, setting by setting.
func (r *CompressReport) plots() []figure.Plot {
	plot := func(label string, quality func(Point) float64) figure.Plot {
		p := figure.Plot{XLabel: "bits per pixel", YLabel: label, LegendBelow: true, Large: true}
		for i, c := range r.Codecs {
			s := figure.Series{Name: oneLine(c.Name), Style: figure.Marked, X: make([]float64, len(c.Settings)),
				Y: make([]float64, len(c.Settings))}
			for _, img := range r.Images {
				for j, point := range img.Points[i] {
					s.X[j] += point.BitsPerPixel / float64(len(r.Images))
					s.Y[j] += quality(point) / float64(len(r.Images))
				}
			}
			p.Series = append(p.Series, s)
		}
		return p
	}
	return []figure.Plot{plot("PSNR, dB", psnrOf), plot("-10 log10(1 - SSIM), dB", ssimOf)}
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
td, th { padding: .2em .8em; text-align: right; font-variant-numeric: tabular-nums }
td:first-child, th:first-child { text-align: left }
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
	r.addTable(&p)
	for _, remark := range r.remarks() {
		p.add("<p>%s</p>", remark)
	}
	plots, err := dataURL("image/svg+xml", r.WriteSVG)
	if err != nil {
		return err
	}
	p.add(`<h2>Rate and distortion</h2><img class="plot" alt="PSNR and SSIM against bits per pixel" src="%s">`, plots)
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

func (r *CompressReport) addTable(p *page) {
	rows := r.table()
	p.add("<table><thead><tr><th>")
	for _, c := range r.Summaries[0].Against {
		p.add(`<th colspan="2">vs %s`, c.Reference)
	}
	p.add("<th>encode<th>decode<tr>")
	for _, heading := range rows[1] {
		p.add("<th>%s", heading)
	}
	p.add("<tbody>")
	for _, row := range rows[2:] {
		p.add("<tr>"+strings.Repeat("<td>%s", len(row)), row...)
	}
	p.add("</table>")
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
			figures = fmt.Sprintf("%d bytes, %.2f dB", c.Bytes, c.PSNR)
		}
		p.add(`<figure><img alt="%s" width="%s" src="%s"><figcaption><b>%s</b> %s</figcaption></figure>`,
			c.name, fmt.Sprint(2*c.pixels.Width), url, c.name, figures)
	}
	p.add("</div>")
	return nil
}
