package video

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/natprior/natprior/internal/external"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/y4m"
)

// These are the files in a reader's folder.
const inputName, outputName = "input", "output"

func program(name string) external.Program {
	return external.Program{Name: name, Packages: external.Packages{
		Debian: "ffmpeg", Fedora: "ffmpeg-free", Arch: "ffmpeg", Homebrew: "ffmpeg", Conda: "ffmpeg",
	}}
}

// readInput has a program read the input as a plain container. A playlist could name other files or URLs.
var readInput = []string{
	"-protocol_whitelist", "file", "-format_whitelist", "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg,mxf", "-i", inputName,
}

// A description is what ffprobe says about a file.
type description struct {
	Streams []track
	Format  struct {
		Start    float64 `json:"start_time,string"`
		Duration float64 `json:"duration,string"`
	}
	picture track
}

type track struct {
	Index, Width, Height int
	Type                 string `json:"codec_type"`
	Codec                string `json:"codec_name"`
	TimeBase             string `json:"time_base"`
	Rate                 string `json:"avg_frame_rate"`
	Space                string `json:"color_space"`
	Transfer             string `json:"color_transfer"`
	Primaries            string `json:"color_primaries"`
	Siting               string `json:"chroma_location"`
	Disposition          struct {
		Cover int `json:"attached_pic"`
	}
}

// fraction returns the two numbers of a text such as 1/25, or zeros.
func fraction(text, separator string) (over, under uint32) {
	if _, err := fmt.Sscanf(text, "%d"+separator+"%d", &over, &under); err != nil || under == 0 {
		return 0, 0
	}
	return over, under
}

func (d *description) frames() int {
	frames, seconds := fraction(d.picture.Rate, "/")
	return int(d.Format.Duration*float64(frames)/float64(max(seconds, 1)) + 0.5)
}

func describe(ctx context.Context, folder *external.Folder) (d description, _ error) {
	probe, err := folder.Command(ctx, program("ffprobe"),
		slices.Concat([]string{"-v", "error", "-of", "json", "-show_streams", "-show_format"}, readInput)...)
	if err != nil {
		return d, err
	}
	var text bytes.Buffer
	probe.Stdout = &text
	if err := probe.Run(); err != nil {
		return d, err
	}
	if err := json.Unmarshal(text.Bytes(), &d); err != nil {
		return d, fmt.Errorf("ffprobe's answer: %w", err)
	}
	i := slices.IndexFunc(d.Streams, func(t track) bool { return t.Type == "video" && t.Disposition.Cover == 0 })
	if i < 0 {
		return d, errors.New("the file holds no video")
	}
	d.picture = d.Streams[i]
	return d, nil
}

// A decoder has ffmpeg send the frames as Y4M. That has no place for their times, which differ from
// frame to frame in a phone's video, so ffprobe lists them meanwhile.
type decoder struct {
	about  description
	frames *bufio.Reader
	times  *bufio.Scanner // nil until the first time is asked for
	// start runs a program, and returns its output. It adds a wait for the program to commands.
	start    func(name string, arguments ...[]string) (io.Reader, error)
	commands []func() error
	// last is the time of the last frame, and step its distance from the one before.
	last, step int64
	started    bool
}

// planarFormats are those that Y4M can hold. ffmpeg picks the nearest.
func planarFormats() string {
	formats := strings.Fields("gray gray10le gray12le gray16le yuv411p yuvj420p yuvj422p yuvj444p")
	for _, layout := range []string{"yuv420p", "yuv422p", "yuv444p"} {
		formats = append(formats, layout, layout+"10le", layout+"12le", layout+"16le")
	}
	return strings.Join(formats, "|")
}

func startDecoder(ctx context.Context, folder *external.Folder, maxPixels int64) (*decoder, error) {
	about, err := describe(ctx, folder)
	if err != nil {
		return nil, err
	}
	if p := about.picture; int64(p.Width)*int64(p.Height) > maxPixels {
		return nil, fmt.Errorf("frames of %dx%d pixels: %w", p.Width, p.Height, raster.ErrTooLarge)
	}
	d := &decoder{about: about, step: 1}
	d.start = func(name string, arguments ...[]string) (io.Reader, error) {
		cmd, err := folder.Command(ctx, program(name), slices.Concat(arguments...)...)
		if err != nil {
			return nil, err
		}
		output, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err == nil {
			d.commands = append(d.commands, sync.OnceValue(cmd.Wait))
		}
		return output, err
	}
	frames, err := d.start("ffmpeg", []string{"-v", "error", "-nostdin", "-xerror"}, readInput, []string{
		"-map", "0:" + strconv.Itoa(about.picture.Index), "-fps_mode", "passthrough",
		"-enc_time_base", about.picture.TimeBase,
		"-vf", "format=" + planarFormats(), "-strict", "-1", "-f", "yuv4mpegpipe", "-"})
	if err != nil {
		return nil, err
	}
	d.frames = bufio.NewReaderSize(frames, 1<<16)
	return d, nil
}

// nextTime returns the time of the next frame, which is after that of the last.
func (d *decoder) nextTime() (int64, error) {
	if d.times == nil {
		list, err := d.start("ffprobe", []string{"-v", "error", "-select_streams", strconv.Itoa(d.about.picture.Index),
			"-of", "compact", "-skip_loop_filter", "all", "-show_entries", "frame=best_effort_timestamp,width,height",
		}, readInput)
		if err != nil {
			return 0, err
		}
		d.times = bufio.NewScanner(list)
	}
	fields := map[string]int64{}
	for d.times.Scan() && !strings.HasPrefix(d.times.Text(), "frame|") {
	}
	for field := range strings.SplitSeq(d.times.Text(), "|") {
		name, value, _ := strings.Cut(field, "=")
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			fields[name] = n
		}
	}
	width, height, first := int(fields["width"]), int(fields["height"]), d.about.picture
	if width != 0 && (width != first.Width || height != first.Height) {
		return 0, fmt.Errorf("has %dx%d pixels, where the others have %dx%d", width, height, first.Width, first.Height)
	}
	time, known := fields["best_effort_timestamp"]
	if d.started && (!known || time <= d.last) {
		time = d.last + d.step
	} else if d.started {
		d.step = time - d.last
	}
	d.last, d.started = time, true
	return time, nil
}

// failure returns ffmpeg's own error, if its frames have ended with err. d may be nil.
func (d *decoder) failure(err error) error {
	if d == nil {
		return nil
	}
	if _, peekErr := d.frames.Peek(1); peekErr == nil && !errors.Is(err, y4m.ErrCutShort) {
		return nil
	}
	return d.commands[0]()
}

func (d *decoder) wait() {
	for _, wait := range d.commands {
		_ = wait() // they were stopped
	}
}
