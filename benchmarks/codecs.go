package benchmarks

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// A Codec is a pair of commands that a benchmark runs in a scratch folder.
type Codec struct {
	Name string `json:"name"`
	// Encode and Decode are the commands, in which {q} stands for a setting.
	Encode []string `json:"encode"`
	Decode []string `json:"decode"`
	// Settings are those of the sweep, from the smallest file to the largest.
	Settings []float64 `json:"settings"`
	Version  string    `json:"version"`
	// ModelHash is set for natprior's own models.
	ModelHash string `json:"model_hash,omitempty"`

	kind prior.Kind
	// coded and decoded are the files that the commands write.
	coded, decoded string
	// Settings go from least to most, in multiples of 1/fineness.
	least, most, fineness float64
	// versionOption makes the encoder tell its version. It comes in this Debian package.
	versionOption, debian string
}

// The names of the baselines.
const (
	plainDCT   = "dct"
	matchedDCT = "dct-matched"
	avif       = "avif"
)

// natpriorCodec returns the codec of a model that is built in or in a file.
func natpriorCodec(program, name, model string, hash codec.Hash) Codec {
	return Codec{
		Name: name, ModelHash: hash.String(), Settings: []float64{22, 35, 49, 63, 77},
		least: 1, most: 100, fineness: 100,
		Encode: []string{program, "compress", "source.png", "-o", "coded.npi", "--quality", "{q}", "-m", model},
		Decode: []string{program, "decompress", "coded.npi", "-o", "decoded.png", "-m", model},
		coded:  "coded.npi", decoded: "decoded.png", versionOption: "--version",
	}
}

// peers returns the other programs, set for PSNR where they have such a choice.
func peers(grey bool) []Codec {
	words, sampling := strings.Fields, "444"
	if grey {
		sampling = "400"
	}
	return []Codec{{
		Name: "jpeg", Settings: []float64{8, 20, 50, 80, 94}, least: 1, most: 100, fineness: 1,
		Encode: words("cjpeg -optimize -quality {q} -outfile coded.jpg source.pnm"), coded: "coded.jpg",
		Decode: words("djpeg -pnm -outfile decoded.pnm coded.jpg"), decoded: "decoded.pnm",
		versionOption: "-version", debian: "libjpeg-turbo-progs",
	}, {
		Name: "webp", Settings: []float64{3, 20, 55, 82, 93}, least: 0, most: 100, fineness: 10,
		Encode: words("cwebp -m 6 -sns 0 -q {q} source.png -o coded.webp"), coded: "coded.webp",
		Decode: words("dwebp coded.webp -ppm -o decoded.ppm"), decoded: "decoded.ppm",
		versionOption: "-version", debian: "webp",
	}, {
		Name: "jpeg2000", Settings: []float64{26, 30, 34, 39, 45}, least: 10, most: 60, fineness: 100,
		Encode: words("opj_compress -I -q {q} -i source.pnm -o coded.j2k"), coded: "coded.j2k",
		Decode: words("opj_decompress -i coded.j2k -o decoded.pnm"), decoded: "decoded.pnm",
		versionOption: "-h", debian: "libopenjp2-tools",
	}, {
		Name: "jpegxl", Settings: []float64{12, 6, 3, 1.5, 0.6}, least: 0.1, most: 25, fineness: 100,
		Encode: words("cjxl source.png coded.jxl -e 7 -d {q}"), coded: "coded.jxl",
		Decode: words("djxl coded.jxl decoded.png"), decoded: "decoded.png",
		versionOption: "--version", debian: "libjxl-tools",
	}, {
		Name: avif, Settings: []float64{48, 38, 28, 18, 10}, least: 1, most: 63, fineness: 1,
		Encode: words("avifenc -s 6 -y " + sampling + " --min 0 --max 63 -a end-usage=q -a tune=psnr -a " +
			"cq-level={q} source.png coded.avif"), coded: "coded.avif",
		Decode: words("avifdec --png-compress 0 coded.avif decoded.png"), decoded: "decoded.png",
		versionOption: "--version", debian: "libavif-bin",
	}}
}

// find looks for the codec's programs and asks for the version.
func (c *Codec) find(ctx context.Context) error {
	for _, program := range []string{c.Encode[0], c.Decode[0]} {
		if _, err := exec.LookPath(program); err != nil && c.debian != "" {
			return fmt.Errorf("%s is not on PATH (Debian: %s)", program, c.debian)
		} else if err != nil {
			return err
		}
	}
	// Some programs count telling their version as a failure.
	text, _ := exec.CommandContext(ctx, c.Encode[0], c.versionOption).CombinedOutput()
	c.Version = strings.TrimSpace(string(regexp.MustCompile(`.*(\d+\.\d+\.\d+|\(devel\)).*`).Find(text)))
	return nil
}

// nearest returns the setting nearest to q that the codec takes.
func (c *Codec) nearest(q float64) float64 {
	return min(max(math.Round(q*c.fineness)/c.fineness, c.least), c.most)
}

// A Point is one image in one codec at one setting.
type Point struct {
	Setting      float64 `json:"setting"`
	Bytes        int64   `json:"bytes"`
	BitsPerPixel float64 `json:"bits_per_pixel"`
	PSNR         float64 `json:"psnr"`
	SSIM         float64 `json:"ssim"`
	// The times are processor time, user and system, of the whole commands.
	EncodeSeconds float64 `json:"encode_seconds"`
	DecodeSeconds float64 `json:"decode_seconds"`
}

// A subject is an image, with its files for the encoders.
type subject struct {
	*raster.Image
	files map[string][]byte
}

func newSubject(m *raster.Image) (*subject, error) {
	s := &subject{m, map[string][]byte{}}
	for _, format := range []raster.Format{raster.PNG, raster.PNM} {
		var data bytes.Buffer
		if _, err := raster.Encode(&data, &raster.File{Pages: []*raster.Image{m}},
			raster.EncodeOptions{Format: format}); err != nil {
			return nil, err
		}
		s.files["source"+format.Extension()] = data.Bytes()
	}
	return s, nil
}

// roundTrip encodes and decodes the subject, and returns the decoded image too.
func (c *Codec) roundTrip(
	ctx context.Context, s *subject, setting float64,
) (p Point, decoded *raster.Image, err error) {
	folder, err := os.MkdirTemp("", "natprior-bench-")
	if err != nil {
		return p, nil, err
	}
	defer os.RemoveAll(folder)
	for _, word := range c.Encode {
		if data, ok := s.files[word]; ok {
			if err := os.WriteFile(filepath.Join(folder, word), data, 0o600); err != nil {
				return p, nil, err
			}
		}
	}
	p.Setting = setting
	if p.EncodeSeconds, err = c.run(ctx, folder, c.Encode, setting); err != nil {
		return p, nil, err
	}
	if p.DecodeSeconds, err = c.run(ctx, folder, c.Decode, setting); err != nil {
		return p, nil, err
	}
	coded, err := os.Stat(filepath.Join(folder, c.coded))
	if err != nil {
		return p, nil, err
	}
	if decoded, err = firstPage(ctx, filepath.Join(folder, c.decoded),
		raster.DecodeOptions{MaxPixels: int64(s.Width) * int64(s.Height)}); err != nil {
		return p, nil, err
	}
	if decoded.Channels > s.Channels {
		decoded = decoded.Grey()
	}
	var score Score
	err = score.compare(s.Image, decoded)
	p.Bytes, p.BitsPerPixel = coded.Size(), 8*float64(coded.Size())/float64(s.Width*s.Height)
	p.PSNR, p.SSIM = score.PSNR, score.SSIM
	return p, decoded, err
}

// run returns the processor time of a command.
func (c *Codec) run(ctx context.Context, folder string, words []string, setting float64) (seconds float64, err error) {
	var args []string
	for _, word := range words[1:] {
		// A model's path is the user's text, and stays as it is.
		if !filepath.IsAbs(word) {
			word = strings.Replace(word, "{q}", strconv.FormatFloat(setting, 'g', -1, 64), 1)
		}
		args = append(args, word)
	}
	cmd := exec.CommandContext(ctx, words[0], args...)
	cmd.Dir = folder
	if output, err := cmd.CombinedOutput(); err != nil {
		output = bytes.TrimSpace(output)
		return 0, fmt.Errorf("%s: %s: %w: %.200s",
			c.Name, filepath.Base(words[0]), err, output[bytes.LastIndexByte(output, '\n')+1:])
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), nil
}
