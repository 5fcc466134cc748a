#!/usr/bin/env bash
# Runs every command of docs/experiments.md, in order.
#
#   benchmarks/experiments.sh DATA OUT [--figures]
#
# DATA holds the folders book, train, stereo and video, which that page describes.
# Models, figures and report.txt go to OUT, which must be new or empty. It needs
# Go and ffmpeg. --figures also renews the page's small figures, with ImageMagick.
set -euo pipefail

fail() {
	echo "experiments.sh: $1" >&2
	exit 1
}

[[ $# == 2 || $# == 3 && $3 == --figures ]] || fail "usage: experiments.sh DATA OUT [--figures]"
for folder in book train stereo video; do
	[[ -d $1/$folder ]] || fail "there is no folder $1/$folder"
done
command -v ffmpeg >/dev/null || fail "ffmpeg is not on the PATH"
mkdir -p -- "$2"
[[ -z $(ls -A -- "$2") ]] || fail "$2 is not empty"

project=$(cd "$(dirname "$0")/.." && pwd)
data=$(cd -- "$1" && pwd)
page=$project/docs/experiments.md
cd -- "$2"
go build -C "$project" -o "$PWD/bin/natprior" ./cmd/natprior
export PATH=$PWD/bin:$PATH BOOK=$data/book PHOTOS=$data/train STEREO=$data/stereo VIDEO=$PWD/video

mkdir video
for clip in "$data"/video/*; do
	name=${clip##*/}
	ffmpeg -nostdin -loglevel error -i "$clip" "video/${name%.*}.y4m"
done

# Each block is a section of the report, under its heading and with its commands.
awk '
	BEGIN { print "PS4=\"[\\$SECONDS s] \"" }
	/^### / { heading = $0 }
	/^```/ { inside = $0 == "```sh" && heading != "" }
	/^```sh$/ && inside { print "{ set +x; } 2>/dev/null; cat <<\"END\"\n\n" heading "\nEND\nset -x"; next }
	inside
' "$page" >commands.sh
bash -euo pipefail commands.sh 2>&1 </dev/null | tee report.txt
echo "All experiments took $SECONDS seconds." | tee -a report.txt

if [[ $# == 3 ]]; then
	grep -o 'images/experiments/[^)]*' "$page" | while read -r small; do
		mkdir -p "$(dirname "$project/docs/$small")"
		convert "${small#images/experiments/}" -resize '760x480>' +dither -colors 40 -strip "PNG8:$project/docs/$small"
	done
fi
