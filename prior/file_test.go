package prior

import (
	"archive/zip"
	"bytes"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
)

func encode(t testing.TB, m *Model) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func decode(file []byte) (*Model, error) { return Read(bytes.NewReader(file), int64(len(file))) }

// rewrite returns a sound zip archive in which edit has changed the members.
func rewrite(t testing.TB, file []byte, edit func(name string, content []byte) []byte) []byte {
	in, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	var result bytes.Buffer
	out := zip.NewWriter(&result)
	for _, member := range in.File {
		r, _ := member.Open()
		content, _ := io.ReadAll(r)
		w, _ := out.CreateHeader(&zip.FileHeader{Name: member.Name})
		w.Write(edit(member.Name, content))
	}
	out.Close()
	return result.Bytes()
}

func fileModels() map[string]*Model {
	models := smallModels()
	models["colour"], _ = DCT(2, 3)
	topographic, _ := DCT(3, 1)
	l, grid := topographic.Params.(*Linear), NewGrid(8, 1)
	l.Grid, l.Chain = &grid, &Chain{Floor: 0.1, Innovations: l.Densities}
	topographic.Training = Training{Seed: math.MaxUint64, Images: []string{"0123"},
		HeldOut: &HeldOut{Score: -3, Unit: "bits/pixel"}}
	models["topographic"] = topographic
	return models
}

func TestModelsSurviveTheFile(t *testing.T) {
	for name, m := range fileModels() {
		file := encode(t, m)
		back, err := decode(file)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		m.Format, m.Architecture = FormatVersion, back.Architecture
		if !reflect.DeepEqual(back, m) || !bytes.Equal(encode(t, back), file) {
			t.Errorf("%s came back changed", name)
		}
	}
}

func TestWriteRefusesNaN(t *testing.T) {
	for _, spoil := range []func(*Linear){
		func(l *Linear) { l.Basis.Data[3] = float32(math.NaN()) },
		func(l *Linear) { l.LogDet = math.Inf(1) },
		func(l *Linear) { l.Densities[0].Scale = math.NaN() },
	} {
		m, _ := DCT(2, 1)
		spoil(m.Params.(*Linear))
		var file bytes.Buffer
		if err := m.Write(&file); err == nil || file.Len() > 0 {
			t.Errorf("wrote %d bytes, with error %v", file.Len(), err)
		}
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	file := encode(t, fileModels()["topographic"])
	for _, c := range []struct{ old, new, want string }{
		{`"format": 1`, `"format": 2, "layout": "new"`, "format version 2"},
		{`linear/1`, `linear/2`, `architecture "linear/2" is unknown`},
		{`"patch": 3`, `"patch": 64`, "too small"},
		{`"patch": 3`, `"patch": 3000000000`, "impossible layout"},
		{`"components": 8`, `"components": 9`, "do not suit"},
		{`"radius": 1`, `"radius": 5`, "impossible grid"},
		{`"shape": 0.4`, `"shape": -1`, "impossible density"},
		{`"dct"`, `"\u001b[2J"`, "not plain text"},
		{`orthonormal-yuv`, `rgb`, "conventions"},
		{`(8, 9), }      `, `(80000,90000),}`, "cut short"},
		{`(8, 9)`, `(9, 8)`, "should be 8 x 9"},
		{`<f4`, `>f4`, "little-endian"},
	} {
		_, err := decode(rewrite(t, file, func(_ string, content []byte) []byte {
			return bytes.Replace(content, []byte(c.old), []byte(c.new), 1)
		}))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.want)
		}
	}
}

func TestDamageIsNeverSilent(t *testing.T) {
	file := encode(t, smallModels()["mixture"])
	for i := range file {
		if _, err := decode(file[:i]); err == nil {
			t.Fatalf("the first %d bytes were accepted", i)
		}
		damaged := bytes.Clone(file)
		damaged[i] ^= 4
		if m, err := decode(damaged); err == nil && !bytes.Equal(encode(t, m), file) {
			t.Fatalf("a flipped bit in byte %d gave another model", i)
		}
	}
}

// FuzzRead damages whole files, and single members behind sound checksums. A
// model that is accepted must be usable.
func FuzzRead(f *testing.F) {
	files := map[string][]byte{}
	for name, m := range fileModels() {
		files[name] = encode(f, m)
		f.Add("", "", files[name])
		rewrite(f, files[name], func(member string, content []byte) []byte {
			f.Add(name, member, content)
			return content
		})
	}
	f.Fuzz(func(t *testing.T, model, member string, data []byte) {
		if file, ok := files[model]; ok {
			data = rewrite(t, file, func(name string, content []byte) []byte {
				if name == member {
					return data
				}
				return content
			})
		}
		if m, err := decode(data); err == nil && m.Layout().Inputs() > 0 {
			encode(t, m)
			if _, err := m.Score(kernel.NewMatrix(1, m.Layout().Inputs())); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	m, _ := DCT(20, 1)
	file := encode(b, m)
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		if _, err := decode(file); err != nil {
			b.Fatal(err)
		}
	}
}
