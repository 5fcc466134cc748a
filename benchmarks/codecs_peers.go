package benchmarks

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// The range of the other programs' effort. It is libjxl's; libaom's speed falls by one
// with each, from 6 at the default.
const LeastPeerEffort, DefaultPeerEffort, MostPeerEffort = 1, 7, 9

// A peer is another format, with the ways of running it for one goal, the best first.
type peer struct {
	family, label string
	// debian is the package that holds its usual programs.
	debian string
	ways   []Codec
}

// way returns commands whose settings go from least to most. A lossless one needs none.
func way(encode, decode, versionOption string, least, most, fineness float64, settings ...float64) Codec {
	if settings == nil {
		settings = []float64{0}
	}
	return Codec{
		Encode: strings.Fields(encode), Decode: strings.Fields(decode), versionOption: versionOption,
		least: least, most: most, fineness: fineness, Settings: settings,
	}
}

func (c Codec) since(major, minor int) Codec {
	c.leastVersion = [2]int{major, minor}
	return c
}

// peerSettings say how to run the other programs.
type peerSettings struct {
	grey   bool
	effort int
}

// either returns the word for colour or for grey.
func (s peerSettings) either(colour, grey string) string {
	if s.grey {
		return grey
	}
	return colour
}

const ffmpeg = "ffmpeg -nostdin -v error "

// peers returns the other formats at their best settings for a goal.
func (s peerSettings) peers(goal Goal) []peer {
	method := min(s.effort-1, 6)
	webp := func(options string, settings ...float64) peer {
		encode := fmt.Sprintf("cwebp -m %d %s source.png -o coded.webp", method, options)
		ways := []Codec{way(encode, "dwebp coded.webp -ppm -o decoded.ppm", "-version", 0, 100, 10, settings...)}
		return peer{"webp", "WebP", "webp", ways}
	}
	jpeg := func(options string) peer {
		encode := "cjpeg -optimize " + options + " -quality {q} -outfile coded.jpg source.pnm"
		ways := []Codec{way(encode, "djpeg -pnm -outfile decoded.pnm coded.jpg", "-version",
			1, 100, 1, 8, 20, 50, 80, 94)}
		return peer{"jpeg", "JPEG", "libjpeg-turbo-progs", ways}
	}
	switch goal {
	case Lossless:
		return []peer{webp("-lossless"), s.jpegXL("0")}
	case ForLooks:
		return []peer{
			jpeg("-progressive"), webp("-sharp_yuv -q {q}", 3, 20, 55, 82, 93), s.jpegXL("{q}", 12, 6, 3, 1.5, 0.6),
			{avif, "AVIF", "libavif-bin", []Codec{s.avifenc("iq"), s.libaom("iq"), s.avifenc("ssim")}},
		}
	}
	jpeg2000 := way("opj_compress -I -q {q} -i source.pnm -o coded.j2k", "opj_decompress -i coded.j2k -o decoded.pnm",
		"-h", 10, 60, 100, 26, 30, 34, 39, 45)
	return []peer{
		jpeg("-sample 1x1"), webp("-sns 0 -q {q}", 3, 20, 55, 82, 93),
		{"jpeg2000", "JPEG 2000", "libopenjp2-tools", []Codec{jpeg2000}}, s.jpegXL("{q}", 12, 6, 3, 1.5, 0.6),
		{avif, "AVIF", "libavif-bin", []Codec{s.avifenc("psnr"), s.libaom("psnr")}},
	}
}

// jpegXL prefers the libjxl of a recent ffmpeg to an old cjxl.
func (s peerSettings) jpegXL(distance string, settings ...float64) peer {
	cjxl := way(fmt.Sprintf("cjxl source.png coded.jxl -e %d -d %s", s.effort, distance), "djxl coded.jxl decoded.png",
		"--version", 0.1, 25, 100, settings...)
	libjxl := way(fmt.Sprintf(ffmpeg+"-i source.png -c:v libjxl -effort %d -distance %s coded.jxl", s.effort, distance),
		ffmpeg+"-i coded.jxl -pix_fmt "+s.either("rgb24", "gray")+" decoded.ppm", "-version", 0.1, 15, 100, settings...)
	return peer{"jpegxl", "JPEG XL", "libjxl-tools", []Codec{cjxl.since(0, 10), libjxl.since(7, 0), cjxl}}
}

func (s peerSettings) speed() int { return min(6+DefaultPeerEffort-s.effort, 9) }

// quantizers are libaom's for a tuning. With iq, a number stands for finer steps.
func quantizers(tune string) []float64 {
	if tune == "iq" {
		return []float64{55, 46, 35, 23, 11}
	}
	return []float64{48, 38, 28, 18, 10}
}

func (s peerSettings) avifenc(tune string) Codec {
	encode := fmt.Sprintf("avifenc -s %d -y %s --min 0 --max 63 -a end-usage=q -a tune=%s "+
		"-a cq-level={q} source.png coded.avif",
		s.speed(), s.either("444", "400"), tune)
	return way(encode, "avifdec --png-compress 0 coded.avif decoded.png", "--version", 1, 63, 1, quantizers(tune)...)
}

func (s peerSettings) libaom(tune string) Codec {
	const exactly = "flags=accurate_rnd+full_chroma_int"
	encode := fmt.Sprintf(ffmpeg+"-i source.png -vf scale=out_range=pc:out_color_matrix=bt601:%s -pix_fmt %s "+
		"-color_range pc -colorspace smpte170m -c:v libaom-av1 -usage allintra -still-picture 1 -cpu-used %d -crf {q} "+
		"-aom-params tune=%s coded.avif", exactly, s.either("yuv444p", "gray"), s.speed(), tune)
	decode := ffmpeg + "-i coded.avif -vf scale=" + exactly + " -pix_fmt " + s.either("rgb24", "gray") + " decoded.ppm"
	return way(encode, decode, "-version", 1, 63, 1, quantizers(tune)...)
}

// find returns the first way that works here.
func (p peer) find(ctx context.Context, goal Goal, trial *subject) (Codec, error) {
	for _, c := range p.ways {
		c.Name, c.Label, c.Goal, c.family = goal.name(p.family), p.label, goal, p.family
		if c.find(ctx, trial) == nil {
			if slices.Contains(c.Encode, "tune=iq") {
				c.Label += ", tune=iq"
			}
			return c, nil
		}
	}
	return Codec{}, fmt.Errorf("%s: %s is not on PATH, or does not work (Debian: %s)",
		goal.name(p.family), p.ways[0].Encode[0], p.debian)
}
