package video

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/natprior/natprior/raster"
)

// Y4M is the extension of uncompressed video.
const Y4M = ".y4m"

// muxers has ffmpeg's name for each other container that can be written.
var muxers = map[string]string{
	".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm", ".avi": "avi",
}

// Writable reports whether a Writer can make the container with that extension.
func Writable(extension string) bool {
	extension = strings.ToLower(extension)
	return extension == Y4M || muxers[extension] != ""
}

// A Writer replaces the frames that a Reader has given, in their order.
type Writer struct {
	r   *Reader
	out io.Writer
	// LeftOut names what the container cannot hold.
	LeftOut []string
}

// NewWriter starts a video in the container that has the given extension. A Reader can have one.
func (r *Reader) NewWriter(out io.Writer, extension string) (_ *Writer, err error) {
	w := &Writer{r: r, out: out}
	if extension = strings.ToLower(extension); !Writable(extension) {
		return nil, fmt.Errorf("video is written as %s or %s, not as %q",
			strings.Join(slices.Sorted(maps.Keys(muxers)), ", "), Y4M, extension)
	}
	if r.decoder != nil {
		_, w.LeftOut = r.decoder.about.others(muxers[extension])
	}
	if extension == Y4M {
		line := r.stream.Line
		if r.decoder != nil { // its stream has the time base for a rate
			line = strings.Replace(line, " F"+r.stream.Tag('F'),
				" F"+strings.Replace(r.decoder.about.picture.Rate, "/", ":", 1), 1)
		}
		_, err := io.WriteString(out, line)
		return w, err
	}
	if err := r.needFolder(); err != nil {
		return nil, err
	}
	if r.stream.Planes > 2 {
		w.LeftOut = append(w.LeftOut, "alpha")
	}
	r.encoder, err = r.startEncoder(muxers[extension])
	return w, err
}

// Write replaces the next frame by an image of the kind that the Reader gave.
func (w *Writer) Write(img *raster.Image) error {
	r := w.r
	r.mu.Lock()
	pending := r.pending
	r.pending = slices.Clone(pending[min(1, len(pending)):])
	r.mu.Unlock()
	if len(pending) == 0 || img.Width != r.Width || img.Height != r.Height || img.Depth() != raster.Float32 ||
		img.Samples() != 1+min(r.stream.Planes, 2) {
		return errors.New("the image is not like a frame that has been read")
	}
	f := pending[0]
	f.SetPicture(img)
	if r.encoder != nil {
		return r.encoder.write(f)
	}
	if _, err := io.WriteString(w.out, f.Line); err != nil {
		return err
	}
	_, err := w.out.Write(f.Data)
	return err
}

// Close completes the video. Until then, nothing of a compressed one has been written.
func (w *Writer) Close() error {
	if w.r.encoder == nil {
		return nil
	}
	if err := w.r.encoder.wait(); err != nil {
		return err
	}
	file, err := os.Open(w.r.folder.Path(outputName))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w.out, file)
	return err
}
