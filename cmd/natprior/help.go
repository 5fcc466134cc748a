package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v3"
)

// rootHelp is shorter than the library's page, so that it fits 24 lines.
const rootHelp = `{{.Name}} - {{.Usage}}
USAGE: {{.Name}} COMMAND [options] [files]
{{template "visibleCommandTemplate" .}}

{{.Description}}
"{{.Name}} COMMAND --help" explains a command; --version prints the version.
`

// An example is the arguments of one command line, and what it does.
type example struct{ args, effect string }

// examples are keyed by the command's full name.
var examples = map[string][]example{
	"natprior": {
		{"denoise photo.jpg", "writes photo.denoised.jpg"},
		{"train photos -o mine.prior", "learns a prior from a folder"},
		{"synth bark.jpg -o more-bark.png", "makes a new texture"},
	},
	"natprior denoise": {
		{"denoise photo.jpg", "writes photo.denoised.jpg"},
		{"denoise shoot -o clean/", "a folder, with its sub-folders"},
		{"denoise photo.jpg --preview", "crops at several strengths"},
		{"denoise cells.tif --sigma 20dn", "known noise, in counts"},
		{"denoise cells.tif --frames 4", "a stack, with neighbours"},
		{"denoise clip.mp4 -o clean.mp4", "video, with its sound"},
	},
	"natprior merge": {
		{"merge a.jpg b.jpg c.jpg -o one.jpg", "a hand-held burst"},
		{"merge lights -o sky.fits", "a folder of frames"},
	},
	"natprior restore": {
		{"restore soft.jpg --blur auto", "a slightly soft photo"},
		{"restore car.jpg --blur motion:12,30", "a known movement"},
		{"restore cells.tif --blur psf.tif", "a measured blur"},
		{"restore scan.png --mask dust.png", "mends the white parts"},
	},
	"natprior train": {
		{"train photos -o mine.prior", "ICA of 8x8 patches"},
		{"train photos -o mine.prior --kind isa", "independent subspaces"},
		{"train photos -o mine.prior --for denoise", "the best denoiser"},
		{"train clip.y4m -o mine.prior --kind sfa", "slow features"},
	},
	"natprior compress": {
		{"compress photo.png", "writes photo.npi"},
		{"compress scans -o small/ --psnr 40", "a folder, each to 40 dB"},
		{"compress stack.tif --lossless", "keeps every sample"},
	},
	"natprior decompress": {
		{"decompress photo.npi -o copy.png", "one file"},
		{"decompress small -o restored/", "a folder"},
	},
	"natprior synth": {
		{"synth bark.jpg -o big.png --size 1024x768", "more of a texture"},
		{"synth bark.jpg -o tile.png --tile", "a tile without seams"},
		{"synth wall.jpg -o out.png --mask hole.png", "fills a hole"},
	},
	"natprior inspect": {
		{"inspect mine.prior", "prints a summary"},
		{"inspect mine.prior -o pictures", "also draws what it learned"},
	},
	"natprior analyze": {
		{"analyze spectrum photos", "prints the numbers"},
		{"analyze tuning mine.prior -o pictures", "also draws them"},
	},
	"natprior eval": {
		{"eval photos -m a.prior -m b.prior", "ranks by likelihood"},
		{"eval photos -m a.prior --for denoise", "against the default"},
	},
	"natprior compare": {
		{"compare clean.png photo.denoised.png", "prints PSNR and SSIM"},
	},
	"natprior bench": {
		{"bench denoise photos", "the built-in models, beside the DCT"},
	},
	"natprior bench denoise": {
		{"bench denoise photos --sigma 25", "one level of noise"},
		{"bench denoise photos -m mine.prior", "your model, beside the DCT"},
	},
	"natprior bench compress": {
		{"bench compress photos -o report", "writes tables and plots"},
	},
}

// addExamples ends the descriptions of a command, whose full name is given, and
// of those under it with their examples.
func addExamples(cmd *cli.Command, name string) {
	for _, sub := range cmd.Commands {
		addExamples(sub, name+" "+sub.Name)
	}
	list, width := examples[name], 0
	if list == nil {
		return
	}
	if cmd.Description != "" {
		cmd.Description += "\n\n"
	}
	cmd.Description += "Examples:"
	for _, e := range list {
		width = max(width, len(e.args))
	}
	for _, e := range list {
		cmd.Description += fmt.Sprintf("\n   natprior %-*s  # %s", width, e.args, e.effect)
	}
}

// showCompletion lists the library's completion command with the others.
func showCompletion(cmd *cli.Command) {
	cmd.Hidden = false
	cmd.Usage = "print a completion script for bash, zsh, fish or pwsh"
	cmd.Action = needSubcommand
}

// version is the module version that the Go tool recorded in the program, with
// the compiler and platform that a bug report needs.
func version() string {
	module := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		module = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", module, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
