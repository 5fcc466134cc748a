//go:build linux || darwin

package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/natprior/natprior/benchmarks"
	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/restore"
	"github.com/natprior/natprior/synth"
)

// A job is a command, the library call that does its work, and its peer.
type job struct {
	name  string
	sizes []size
	// inputs are the files that makeInput writes, and prepare the commands
	// that make further ones.
	inputs, prepare []string
	// In a command line, {side} is the size's side and {cores} the processor count.
	command, peer string
	// call reads the inputs, and returns what is timed.
	call func(size) call
}

type call func(context.Context) error

// A row is a job at one size.
type row struct {
	job
	size size
}

const (
	nlmeans = "ffmpeg -y -i in.jpg -vf nlmeans=s=8 -q:v 2 peer.jpg"
	avifenc = "avifenc -j {cores} -s 6 -y 444 --min 0 --max 63 -a end-usage=q -a " +
		"tune=psnr -a cq-level=18 in.png in.avif"
)

// allRows returns the table's rows, for a photo of the given size.
func allRows(photo size) (rows []row) {
	crop := size{width: 256, height: 256}
	photos := []size{crop, photo, {width: 5 * photo.width, height: 2 * photo.height, alone: true}}
	// Slower commands take a picture for a screen as their usual input.
	screens := []size{crop, {width: 1280, height: 960}, {width: 4096, height: 3000}}
	slowPeer := slices.Clone(screens)
	slowPeer[2].alone = true
	set := func(images, patch int) size { return size{width: 512, height: 512, images: images, side: patch} }
	sets := []size{set(2, 0), set(20, 0), set(200, 0)}
	texture := func(side int) size { return size{width: 256, height: 256, side: side} }
	textures := []size{texture(256), texture(648), texture(2048)}
	burst := func(width, height int) size { return size{width: width, height: height, images: burstFrames} }
	bursts := []size{burst(256, 256), burst(1280, 960)}
	jpg, pngs, folder := []string{"in.jpg"}, []string{"in.png", "other.png"}, []string{"set"}
	sample := []string{"texture.png"}

	jobs := []job{{
		name: "denoise", sizes: photos, inputs: jpg, call: denoising("default"),
		command: "natprior denoise in.jpg -f -o out.jpg", peer: nlmeans,
	}, {
		name: "denoise -o PNG", sizes: photos[:2], inputs: jpg, call: denoising("default"),
		command: "natprior denoise in.jpg -f -o out.png",
	}, {
		name: "denoise -m isa", sizes: slowPeer, inputs: jpg, call: denoising("isa"),
		command: "natprior denoise in.jpg -m isa -f -o out.jpg", peer: nlmeans,
	}, {
		name: "denoise --frames", sizes: bursts, inputs: []string{"clip"}, call: denoisingFrames,
		command: "natprior denoise clip --frames 4 -f -o clean/",
	}, {
		name: "merge", sizes: bursts, inputs: []string{"clip"}, call: merging,
		command: "natprior merge clip -f -o out.jpg",
	}, {
		name: "restore --blur", sizes: screens[:2], inputs: jpg, call: deblurring,
		command: "natprior restore in.jpg --blur gaussian:1.5 -f -o out.jpg",
	}, {
		name: "restore --mask", sizes: screens[:2], inputs: []string{"in.jpg", "mask.png"}, call: mending,
		command: "natprior restore in.jpg --mask mask.png -f -o out.jpg",
	}, {
		name: "compress --lossless", sizes: screens[:2], inputs: pngs[:1],
		call:    compressing(codec.Options{Lossless: true}),
		command: "natprior compress in.png --lossless -f -o exact.npi", peer: "cjxl -d 0 in.png peer.jxl",
	}, {
		name: "compress", sizes: screens, inputs: pngs[:1], call: compressing(codec.Options{}),
		command: "natprior compress in.png -f -o in.npi", peer: avifenc,
	}, {
		name: "decompress", sizes: screens, inputs: pngs[:1], call: decompressing,
		prepare: []string{"natprior compress in.png --skip-existing -o in.npi", avifenc},
		command: "natprior decompress in.npi -f -o out.png",
		peer:    "avifdec -j {cores} --png-compress 0 in.avif peer.png",
	}, {
		name: "synth", sizes: textures, inputs: sample, call: synthesizing,
		command: "natprior synth texture.png --size {side} -f -o out.png",
		peer:    "gmic texture.png syntexturize_matchpatch {side},{side} cut 0,255 round output peer.png",
	}, {
		name: "train", sizes: sets, inputs: folder, call: training,
		command: "natprior train set -f -o out.prior",
	}, {
		name: "train --for denoise", sizes: sets, inputs: folder, call: trainingDenoiser,
		command: "natprior train set --for denoise --steps 10 -f -o out.prior",
	}, {
		name: "train --for compress", sizes: sets, inputs: folder, call: trainingCoder,
		command: "natprior train set --for compress --steps 1 -f -o out.prior",
	}, {
		name: "train --for synth", sizes: []size{{width: 64, height: 64}, crop, {width: 810, height: 810}},
		inputs: sample, call: trainingTexture,
		command: "natprior train texture.png --for synth -f -o out.prior",
	}, {
		name: "eval", sizes: sets, inputs: folder, call: evaluating,
		command: "natprior eval set -m isa",
	}, {
		name: "inspect", sizes: []size{set(2, 4), set(2, 8), set(2, 14)}, inputs: folder, call: inspecting,
		prepare: []string{"natprior train set --kind pca --patch {side} --samples 5000 -f -o in.prior"},
		command: "natprior inspect in.prior -f -o pictures",
	}, {
		name: "compare", sizes: photos, inputs: pngs, call: comparing,
		command: "natprior compare in.png other.png",
		peer:    "ffmpeg -i in.png -i other.png -lavfi [0][1]psnr;[0][1]ssim -f null -",
	}}
	for _, j := range append(jobs, studyJobs([]size{sets[0], sets[2]}, photos[:2])...) {
		for _, s := range j.sizes {
			rows = append(rows, row{j, s})
		}
	}
	return rows
}

// errorOf drops a call's result.
func errorOf[T any](_ T, err error) error { return err }

func denoising(name string) func(size) call {
	return func(size) call {
		m, opts := read("in.jpg"), denoise.Options{Model: must(builtin.Load(name))}
		return func(ctx context.Context) error { return errorOf(denoise.Image(ctx, m, opts)) }
	}
}

// readFrames reads a clip, and returns the function that gives its frames.
func readFrames(s size) func(int) (*raster.Image, error) {
	var frames []*raster.Image
	for i := range s.images {
		frames = append(frames, read(fmt.Sprint("clip/", i, ".png")))
	}
	return func(i int) (*raster.Image, error) {
		if i >= len(frames) {
			return nil, io.EOF
		}
		return frames[i], nil
	}
}

func denoisingFrames(s size) call {
	frames := readFrames(s)
	return func(ctx context.Context) (err error) {
		sequence := denoise.NewSequence(frames, denoise.DefaultNeighbours, denoise.Options{})
		for i := 0; i < s.images && err == nil; i++ {
			_, _, err = sequence.Frame(ctx, i)
		}
		return err
	}
}

func merging(s size) call {
	frames := readFrames(s)
	return func(ctx context.Context) error { return errorOf(denoise.Merge(ctx, frames, denoise.Options{})) }
}

func mending(s size) call {
	m, opts := read("in.jpg"), restore.Options{Mask: scratches(s)}
	return func(ctx context.Context) error { return errorOf(restore.Image(ctx, m, opts)) }
}

func deblurring(size) call {
	m, opts := read("in.jpg"), restore.Options{Blur: must(restore.Gaussian(1.5))}
	return func(ctx context.Context) error { return errorOf(restore.Image(ctx, m, opts)) }
}

func compressing(opts codec.Options) func(size) call {
	return func(size) call {
		m := read("in.png")
		opts.Model = must(codec.Builtin(codec.DefaultModel))
		return func(ctx context.Context) error { return errorOf(codec.Encode(ctx, io.Discard, m, opts)) }
	}
}

func decompressing(size) call {
	data, opts := must(os.ReadFile("in.npi")), codec.DecodeOptions{Model: must(codec.Builtin(codec.DefaultModel))}
	return func(ctx context.Context) error { return errorOf(codec.Decode(ctx, bytes.NewReader(data), opts)) }
}

func synthesizing(s size) call {
	m, opts := read("texture.png"), synth.Options{Width: s.side, Height: s.side}
	return func(ctx context.Context) error { return errorOf(synth.FromExemplar(ctx, m, opts)) }
}

func training(size) call {
	return func(ctx context.Context) error {
		return errorOf(estimate.Train(ctx, dataset.NewSet("set"), estimate.Options{}))
	}
}

func trainingDenoiser(size) call {
	return func(ctx context.Context) error {
		return errorOf(denoise.Train(ctx, dataset.NewSet("set"), denoise.TrainOptions{Steps: 10}))
	}
}

func trainingCoder(size) call {
	return func(ctx context.Context) error {
		return errorOf(codec.Train(ctx, dataset.NewSet("set"), codec.TrainOptions{Steps: 1}))
	}
}

func trainingTexture(size) call {
	return func(ctx context.Context) error {
		return errorOf(synth.Train(ctx, dataset.NewSet("texture.png"), synth.TrainOptions{}))
	}
}

func evaluating(size) call {
	opts := benchmarks.LikelihoodOptions{Models: []benchmarks.Model{{Name: "isa", Model: must(builtin.Load("isa"))}}}
	return func(ctx context.Context) error {
		return errorOf(benchmarks.Likelihood(ctx, dataset.NewSet("set"), opts))
	}
}

func inspecting(size) call {
	model := must(prior.ReadFile("in.prior"))
	return func(context.Context) (err error) {
		analysis.Describe(model)
		for _, picture := range analysis.Pictures(model) {
			err = cmp.Or(err, picture.Write(io.Discard))
		}
		return err
	}
}

func comparing(size) call {
	a, b := read("in.png"), read("other.png")
	return func(context.Context) error {
		return cmp.Or(errorOf(raster.PSNR(a, b, 0)), errorOf(raster.SSIM(a, b, 0)))
	}
}
