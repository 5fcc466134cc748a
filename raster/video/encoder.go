package video

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/natprior/natprior/raster/y4m"
)

// An encoder sends frames to ffmpeg as IVF, the simplest container that gives each its own time.
type encoder struct {
	in io.WriteCloser
	// wait ends the input, and returns how ffmpeg ended.
	wait func() error
}

// others returns the arguments that carry over the tracks besides the picture, and names those
// that a muxer cannot take. No muxer stands for Y4M.
func (d *description) others(muxer string) (arguments, leftOut []string) {
	// Sound is copied where the container takes its codec, and is otherwise encoded again.
	copied := map[string]string{
		"mp4": " aac mp3 ac3 eac3 alac opus ", "mov": " aac mp3 ac3 eac3 alac pcm_s16le pcm_s16be pcm_s24le ",
		"webm": " opus vorbis ", "avi": " aac mp3 ac3 pcm_s16le pcm_u8 ",
	}
	textCodec := map[string]string{"mp4": "mov_text", "mov": "mov_text", "matroska": "srt", "webm": "webvtt"}[muxer]
	kept := 1
	for _, t := range d.Streams {
		codec, isText := "copy", slices.Contains(strings.Fields("mov_text subrip ass webvtt"), t.Codec)
		switch {
		case t.Index == d.picture.Index:
			continue
		case t.Type == "audio" && muxer != "":
			if muxer != "matroska" && !strings.Contains(copied[muxer], " "+t.Codec+" ") {
				codec = cmp.Or(map[string]string{"webm": "libopus"}[muxer], "aac")
			}
		case t.Type == "subtitle" && muxer == "matroska" && t.Codec != "mov_text":
		case isText && textCodec != "":
			codec = textCodec
		default:
			leftOut = append(leftOut, fmt.Sprintf("track %d (%s)", t.Index, cmp.Or(t.Type, "unknown")))
			continue
		}
		arguments = append(arguments, "-map", fmt.Sprint("1:", t.Index), fmt.Sprint("-c:", kept), codec)
		kept++
	}
	return arguments, leftOut
}

// codecArguments picks a codec that suits the container and the source, at a quality that loses
// nothing to the eye.
func codecArguments(muxer, source string, bits int) string {
	switch {
	case muxer == "webm":
		return "libvpx-vp9 -crf 15 -b:v 0 -row-mt 1 -cpu-used 3"
	case (muxer == "matroska" || muxer == "avi") &&
		slices.Contains(strings.Fields("ffv1 rawvideo huffyuv utvideo png"), source):
		return "ffv1"
	case muxer == "avi":
		return "libx264 -preset fast -crf 15 -bf 0"
	case source == "hevc" || bits > 8:
		return "libx265 -preset fast -crf 15 -tag:v hvc1 -x265-params log-level=error"
	}
	return "libx264 -preset fast -crf 15"
}

// rawTag returns the four characters by which ffmpeg knows a layout of planes.
func rawTag(l y4m.Layout, bits int) [4]byte {
	subsampling := [2]int{l.Across, l.Down}
	switch {
	case l.Planes == 0 && bits == 8:
		return [4]byte([]byte("Y800"))
	case l.Planes == 0:
		return [4]byte{'Y', '1', 0, byte(bits)}
	case bits > 8:
		return [4]byte{'Y', '3', map[[2]int]byte{{2, 2}: 11, {2, 1}: 10, {1, 2}: 1}[subsampling], byte(bits)}
	}
	tags := map[[2]int]string{{2, 2}: "I420", {2, 1}: "Y42B", {4, 1}: "Y41B", {1, 2}: "440P", {1, 1}: "444P"}
	return [4]byte([]byte(tags[subsampling]))
}

// pictureArguments tag the frames as the source's are.
func (r *Reader) pictureArguments(source track) (arguments []string) {
	levels := map[bool]string{false: "tv", true: "pc"}[r.stream.FullRange]
	filters := "setparams=range=" + levels
	if across, down := fraction(r.stream.Tag('A'), ":"); across > 0 {
		filters += fmt.Sprintf(",setsar=%d/%d:max=65535", across, down)
	}
	if first := r.stream.Tag('I'); first == "t" || first == "b" {
		filters, arguments = filters+",setfield="+first+"ff", append(arguments, "-flags", "+ildct+ilme")
	}
	if source.Space == "gbr" { // the decoder has converted it
		source.Space = "smpte170m"
	}
	for _, tag := range [][2]string{
		{"colorspace", source.Space}, {"color_trc", source.Transfer}, {"color_primaries", source.Primaries},
	} {
		// Two curves have other names as options.
		value := cmp.Or(map[[2]string]string{{"color_trc", "bt470m"}: "4", {"color_trc", "bt470bg"}: "5"}[tag], tag[1])
		if value != "" && value != "unknown" && value != "reserved" {
			filters, arguments = filters+",setparams="+tag[0]+"="+value, append(arguments, "-"+tag[0], value)
		}
	}
	if source.Siting != "" && source.Siting != "unspecified" {
		arguments = append(arguments, "-chroma_sample_location", source.Siting)
	}
	return append(arguments, "-color_range", levels, "-vf", filters)
}

func (r *Reader) startEncoder(muxer string) (*encoder, error) {
	frames, seconds := fraction(r.stream.Tag('F'), ":")
	if frames == 0 {
		frames, seconds = 25, 1
	}
	var source track
	tick, second := seconds, frames
	arguments := strings.Fields("-v error -copyts -f ivf -c:v rawvideo -i pipe:0")
	var others []string
	if d := r.decoder; d != nil {
		source, arguments = d.about.picture, append(arguments, readInput...)
		tick, second = fraction(source.TimeBase, "/")
		others, _ = d.about.others(muxer)
		others = append(others, "-output_ts_offset", strconv.FormatFloat(-max(d.about.Format.Start, 0), 'f', 6, 64),
			"-map_metadata", map[bool]string{false: "1", true: "-1"}[r.opts.Strip])
	}
	arguments = slices.Concat(arguments, []string{"-map", "0:0"}, others, r.pictureArguments(source), strings.Fields(
		fmt.Sprintf("-fps_mode passthrough -enc_time_base:v %d/%d -c:v %s", tick, second,
			codecArguments(muxer, source.Codec, r.Bits))))
	if muxer == "mp4" || muxer == "mov" {
		arguments = append(arguments, "-movflags", "+faststart")
	}
	cmd, err := r.folder.Command(r.ctx, program("ffmpeg"), append(arguments, "-f", muxer, outputName)...)
	if err != nil {
		return nil, err
	}
	in, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	e := &encoder{in, sync.OnceValue(func() error {
		in.Close()
		return cmd.Wait()
	})}
	tag, order := rawTag(r.stream.Layout, r.Bits), binary.LittleEndian
	size := order.AppendUint16(order.AppendUint16(nil, uint16(r.Width)), uint16(r.Height))
	timeBase := order.AppendUint32(order.AppendUint32(nil, second), tick)
	return e, e.send([]byte("DKIF\x00\x00\x20\x00"), tag[:], size, timeBase, make([]byte, 8))
}

func (e *encoder) write(f frame) error {
	// Alpha comes last, and only in whole planes of bytes.
	data := f.Data[:len(f.Data)-max(f.Planes-2, 0)*f.Width*f.Height]
	header := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), uint64(f.time))
	return e.send(header, data)
}

// send writes to ffmpeg. If that has ended, it knows why.
func (e *encoder) send(parts ...[]byte) error {
	for _, part := range parts {
		if _, err := e.in.Write(part); err != nil {
			return cmp.Or(e.wait(), err)
		}
	}
	return nil
}
