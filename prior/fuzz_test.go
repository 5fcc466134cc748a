package prior_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"image"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/synth"
)

// FuzzModel overwrites part of one member of a frozen model, behind sound
// checksums. A model that is accepted must do each job or say why not.
func FuzzModel(f *testing.F) {
	paths, noisy := frozen(f)
	noisy = noisy.Crop(image.Rect(0, 0, 9, 6))
	var archives []*zip.Reader
	for i, path := range append(paths, "../synth/testdata/stripes-1.prior") {
		file, err := os.ReadFile(path)
		check(f, err)
		archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
		check(f, err)
		archives = append(archives, archive)
		f.Add(uint8(i), uint8(0), uint16(0), []byte("{"), uint8(1))
		for member := range uint8(4) { // the largest floats, as an array's first values
			f.Add(uint8(i), 1+member, uint16(128), []byte("\xff\xff\x7f\x7f\xff\xff\x7f\xff"), uint8(1))
		}
	}
	f.Fuzz(func(t *testing.T, model, member uint8, at uint16, patch []byte, luck uint8) {
		in := archives[int(model)%len(archives)]
		m, err := readEdited(t, in, int(member)%len(in.File), func(content []byte) {
			copy(content[int(at)%len(content):], patch)
		})
		if err == nil {
			use(t, m, noisy)
			if m.Kind == prior.KindTexture || luck%32 == 0 { // other models take long
				synthesize(t, m)
			}
		}
	})
}

// A model with one array scaled is refused if that breaks an invariant, and else usable.
func TestScaledArraysAreRefusedOrHarmless(t *testing.T) {
	paths, noisy := frozen(t)
	noisy = noisy.Crop(image.Rect(0, 0, 9, 6))
	for _, path := range append(paths, "../synth/testdata/stripes-1.prior") {
		in, err := zip.OpenReader(path)
		check(t, err)
		defer in.Close()
		sound, err := prior.ReadFile(path)
		check(t, err)
		for member, entry := range in.File[:min(len(in.File), 9)] {
			fixed := sound.HasLikelihood() && regexp.MustCompile(`filters|basis|orthogonal`).MatchString(entry.Name)
			for _, factor := range []float32{3, 1e30, -1e-30} {
				m, err := readEdited(t, &in.Reader, member, func(content []byte) {
					for at := bytes.IndexByte(content[10:], '\n') + 11; member > 0 && at < len(content); at += 4 {
						v := math.Float32frombits(binary.LittleEndian.Uint32(content[at:]))
						binary.LittleEndian.PutUint32(content[at:], math.Float32bits(v*factor))
					}
				})
				if err == nil && fixed {
					t.Errorf("%s with %s times %g was accepted", path, entry.Name, factor)
				} else if err == nil && factor != 3 && member > 0 {
					use(t, m, noisy)
				}
			}
		}
	}
}

// readEdited reads a model of which edit has changed one member.
func readEdited(t *testing.T, in *zip.Reader, member int, edit func(content []byte)) (*prior.Model, error) {
	var file bytes.Buffer
	out := zip.NewWriter(&file)
	for i, entry := range in.File {
		if i != member {
			check(t, out.Copy(entry))
			continue
		}
		r, err := entry.Open()
		check(t, err)
		content, err := io.ReadAll(r)
		check(t, err)
		edit(content)
		w, err := out.CreateHeader(&zip.FileHeader{Name: entry.Name})
		check(t, err)
		_, err = w.Write(content)
		check(t, err)
	}
	check(t, out.Close())
	return prior.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
}

func use(t *testing.T, m *prior.Model, noisy *raster.Image) {
	check(t, m.Write(io.Discard))
	analysis.Describe(m)
	pictures := analysis.Pictures(m)
	for _, picture := range pictures {
		if !slices.ContainsFunc(pictures, func(p analysis.Picture) bool {
			return p.Name == strings.TrimSuffix(picture.Name, ".png")+".svg"
		}) &&
			strings.HasSuffix(picture.Name, ".png") { // plots are too slow
			check(t, picture.Write(io.Discard))
		}
	}
	if x := kernel.NewMatrix(1, m.Layout().Inputs()); x.Cols > 0 && !m.HasLikelihood() {
		_, err := m.Responses(x)
		check(t, err)
	} else if x.Cols > 0 {
		_, err := m.Score(x)
		check(t, err)
	}
	if out, err := denoise.Image(t.Context(), noisy,
		denoise.Options{Model: m, Noise: denoise.WhiteNoise(frozenSigma)}); err == nil {
		for _, v := range out.F32 {
			if v-v != 0 {
				t.Fatalf("the result holds %v", v)
			}
		}
	}
}

func synthesize(t *testing.T, m *prior.Model) {
	if out, err := synth.FromModel(t.Context(), m, synth.Options{Width: 8, Height: 8}); err == nil {
		check(t, out.Validate())
	}
}
