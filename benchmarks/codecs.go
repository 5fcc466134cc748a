package benchmarks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// A Goal is what a codec is set for.
type Goal string

// The goals of [Compress]. Its measures are PSNR and SSIM for the first, SSIMULACRA2 for the second, and size alone
// for the third.
const (
	ForPSNR  = Goal(codec.PSNR)
	ForLooks = Goal(codec.Looks)
	Lossless = Goal("lossless")
)

// Goals lists them all.
var Goals = []Goal{ForPSNR, ForLooks, Lossless}

// name returns that of a codec which is set for the goal.
func (g Goal) name(family string) string {
	if g == ForPSNR {
		return family
	}
	return family + "-" + string(g)
}

// A Codec is a pair of commands that a benchmark runs in a scratch folder.
type Codec struct {
	// Name is short, and ends in the goal unless that is PSNR. Label says what it is.
	Name  string `json:"name"`
	Label string `json:"label"`
	Goal  Goal   `json:"goal"`
	// Encode and Decode are the commands, in which {q} stands for a setting.
	Encode []string `json:"encode"`
	Decode []string `json:"decode"`
	// Settings are those of the sweep, from the smallest file to the largest.
	Settings []float64 `json:"settings"`
	Version  string    `json:"version"`
	// ModelHash is set for natprior's own models.
	ModelHash string `json:"model_hash,omitempty"`

	family string
	kind   prior.Kind
	// Settings go from least to most, in multiples of 1/fineness.
	least, most, fineness float64
	// versionOption makes the encoder tell its version, which must be leastVersion or later.
	versionOption string
	leastVersion  [2]int
}

// The names of the baselines.
const (
	plainDCT   = "dct"
	matchedDCT = "dct-matched"
	avif       = "avif"
)

// natpriorCodec returns the codec of a model that is built in or in a file.
func natpriorCodec(program, name, model string, hash codec.Hash, goal Goal, effort int) Codec {
	c := Codec{
		Name: goal.name(name), Goal: goal, family: name, ModelHash: hash.String(), versionOption: "--version",
		Settings: []float64{22, 35, 49, 63, 77}, least: 1, most: 100, fineness: 100,
		Encode: []string{program, "compress", "source.png", "-o", "coded.npi", "-m", model},
		Decode: []string{program, "decompress", "coded.npi", "-o", "decoded.png", "-m", model},
	}
	c.Label = cmp.Or(map[string]string{
		codec.DefaultModel: "natprior", matchedDCT: "natprior with cosine bases", plainDCT: "natprior with a plain DCT",
	}[name], "natprior -m "+oneLine(name))
	if goal == Lossless {
		c.Encode, c.Settings = append(c.Encode, "--lossless"), []float64{0}
	} else {
		c.Encode = append(c.Encode, "--tune", string(goal), "--effort", strconv.Itoa(effort), "--quality", "{q}")
	}
	return c
}

// file returns the last of a command's words that starts so.
func file(words []string, start string) string {
	for _, word := range slices.Backward(words) {
		if strings.HasPrefix(word, start) {
			return word
		}
	}
	return ""
}

// find looks for the codec's programs, asks for the version, and tries a round trip.
func (c *Codec) find(ctx context.Context, trial *subject) error {
	for _, program := range []string{c.Encode[0], c.Decode[0]} {
		if _, err := exec.LookPath(program); err != nil {
			return err
		}
	}
	// Some programs count telling their version as a failure.
	text, _ := exec.CommandContext(ctx, c.Encode[0], c.versionOption).CombinedOutput()
	line := regexp.MustCompile(`.*?(\d+\.\d+\.\d+|\(devel\)).*`).FindStringSubmatch(string(text))
	if line != nil {
		c.Version, _, _ = strings.Cut(strings.TrimSpace(line[0]), " Copyright")
	}
	var found [2]int
	if line != nil {
		_, _ = fmt.Sscanf(line[1], "%d.%d", &found[0], &found[1]) // a build without a number counts as old
	}
	if slices.Compare(found[:], c.leastVersion[:]) < 0 {
		return errors.New("too old")
	}
	if c.ModelHash != "" {
		return nil
	}
	_, _, err := c.roundTrip(ctx, trial, c.Settings[0])
	return err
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
	// SSIMULACRA2 is zero for an image that is too small to have a score.
	SSIMULACRA2 float64 `json:"ssimulacra2"`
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
	coded, err := os.Stat(filepath.Join(folder, file(c.Encode, "coded.")))
	if err != nil {
		return p, nil, err
	}
	if decoded, err = firstPage(ctx, filepath.Join(folder, file(c.Decode, "decoded.")),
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
	p.SSIMULACRA2, _ = raster.SSIMULACRA2(s.Image, decoded, 0)
	if err == nil && c.Goal == Lossless && p.PSNR < maxPSNR {
		err = fmt.Errorf("%s changed the image", c.Name)
	}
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
