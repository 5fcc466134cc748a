#!/usr/bin/env bash
# Runs the experiments of docs/experiments.md, in order.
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

exec > >(tee report.txt) 2>&1 </dev/null

section() {
	printf '\n### %s\n' "$1"
}

# The report gives each command before its output.
natprior() {
	echo "[$SECONDS s] natprior $*"
	command natprior "$@"
}

section "Power spectrum and its slope"
natprior analyze spectrum "$BOOK" -o spectrum
natprior analyze slope "$BOOK" -o slope

section "Anisotropy"
natprior analyze anisotropy "$BOOK" -o anisotropy

section "Phase swap"
natprior analyze phase-swap "$PHOTOS"/gb82_dog-lossless.png "$PHOTOS"/gb82_city-lossless.png -o phase-swap

section "Principal components"
natprior analyze pca "$BOOK" -o pca

section "Anti-aliasing by dimension reduction"
natprior analyze aliasing "$BOOK" -o aliasing

section "Whitening filters"
natprior analyze whitening "$BOOK" -o whitening

section "ICA features and their tuning"
natprior train "$BOOK" --patch 32 --dims 256 -o ica.prior
natprior analyze tuning ica.prior -o tuning

section "FastICA, maximum likelihood and gain control"
natprior train "$BOOK" --patch 32 --dims 256 --method fastica -o fastica.prior
natprior train "$BOOK" --patch 32 --dims 256 --method ml -o ml.prior
natprior train "$BOOK" --patch 32 --dims 256 --gain-control -o gain.prior
natprior analyze tuning fastica.prior
natprior analyze tuning ml.prior
natprior analyze tuning gain.prior
natprior inspect ml.prior -o ml

section "Sparseness"
natprior analyze sparseness ica.prior "$BOOK" -o sparseness

section "Entropy"
natprior analyze entropy ica.prior "$BOOK" -o entropy
natprior analyze entropy "$PHOTOS" --patch 8 --dims 63

section "The optimal measure of sparseness"
natprior analyze nonlinearity ica.prior "$BOOK" -o nonlinearity

section "Energy correlations and gain control"
natprior analyze energy-correlations ica.prior "$BOOK" -o energies

section "Phase invariance of subspaces"
natprior train "$BOOK" --patch 32 --dims 256 --kind isa --gain-control -o isa.prior
natprior analyze phase-invariance isa.prior -o invariance
natprior analyze energy-correlations isa.prior "$BOOK"

section "Topographic maps"
natprior train "$BOOK" --patch 32 --dims 256 --kind tica --gain-control -o tica.prior
natprior analyze topography tica.prior -o maps
natprior analyze phase-invariance tica.prior

section "Likelihood against subspace size"
natprior analyze subspace-size "$BOOK" -o sizes
natprior analyze subspace-size "$BOOK" --norm white --sizes 4,8,16,32

section "Contours from complex cells"
natprior train "$BOOK" --kind complex --bands 1 -o one-band.prior
natprior analyze contours one-band.prior -o one-band
natprior train "$BOOK" --kind complex --bands 1 --nonlinearity logcosh -o one-band-logcosh.prior
natprior analyze contours one-band-logcosh.prior

section "Pooling over frequency"
natprior train "$BOOK" --kind complex -o complex.prior
natprior analyze contours complex.prior -o complex
natprior inspect complex.prior -o complex

section "An overcomplete basis"
natprior train "$BOOK" --kind overcomplete --patch 16 --dims 128 -o overcomplete.prior
natprior inspect overcomplete.prior -o overcomplete
natprior analyze tuning overcomplete.prior

section "Energy-based overcomplete model"
natprior train "$BOOK" --kind energy -o energy.prior
natprior inspect energy.prior -o energy
natprior analyze tuning energy.prior

section "Two layers with learned pooling"
natprior train "$BOOK" --kind twolayer -o twolayer.prior
natprior inspect twolayer.prior -o twolayer

section "Markov random field"
natprior train "$PHOTOS" --kind mrf -o mrf.prior
natprior inspect mrf.prior -o mrf
natprior analyze tuning mrf.prior

section "Denoising with a field and with overcomplete models"
natprior train "$PHOTOS" --kind overcomplete -o photos-overcomplete.prior
natprior train "$PHOTOS" --kind energy -o photos-energy.prior
natprior eval "$BOOK" --for denoise --sigma 25 -m mrf.prior -m photos-overcomplete.prior -m photos-energy.prior -m ica

section "Plain NMF"
natprior train "$BOOK" --kind nmf -o nmf.prior
natprior inspect nmf.prior -o nmf
natprior analyze tuning nmf.prior

section "NMF with sparse responses"
natprior train "$BOOK" --kind nmf --sparseness 0.85 -o sparse-nmf.prior
natprior inspect sparse-nmf.prior -o sparse-nmf
natprior analyze tuning sparse-nmf.prior

section "Contour feedback"
natprior analyze feedback one-band.prior
natprior train "$BOOK" --kind complex --bands 1 --dims 48 -o contours.prior
natprior analyze feedback contours.prior -o feedback

section "End-stopping"
natprior analyze end-stopping -o end-stopping
natprior analyze end-stopping overcomplete.prior
natprior train "$BOOK" --kind overcomplete --patch 16 --dims 64 --components 512 -o eightfold.prior
natprior analyze end-stopping eightfold.prior

section "Principal components in colour"
natprior analyze pca "$PHOTOS" -o colour-pca

section "Colour"
natprior train "$PHOTOS" --keep-mean --patch 12 --dims 160 -o colour160.prior
natprior train "$PHOTOS" --keep-mean --patch 12 --dims 250 -o colour250.prior
natprior analyze colour colour160.prior -o colour160
natprior analyze colour colour250.prior -o colour250

section "Stereo features and ocular dominance"
natprior train "$STEREO" --stereo -o stereo.prior
natprior analyze ocular stereo.prior -o ocular
natprior analyze ocular "$STEREO" --eyes identical
natprior analyze ocular "$STEREO" --eyes unrelated

section "Disparity tuning"
natprior analyze disparity stereo.prior -o disparity
natprior analyze disparity "$STEREO" --eyes nearer -o nearer

section "Space-time spectrum"
natprior analyze spacetime "$VIDEO" -o spacetime

section "Temporal whitening"
natprior analyze temporal-whitening "$VIDEO" --cutoff 7 -o temporal-whitening

section "Space-time ICA"
natprior train "$VIDEO" --samples 200000 -o video.prior
natprior analyze motion video.prior -o motion
natprior train "$VIDEO" --samples 200000 --lag 8 -o video-lag8.prior
natprior analyze motion video-lag8.prior

section "Temporal coherence"
natprior train "$VIDEO" --kind coherence -o coherence.prior
natprior inspect coherence.prior -o coherence
mkdir stills
for clip in "$VIDEO"/*.y4m; do
	ffmpeg -v error -i "$clip" -vf framestep=5 -pix_fmt gray "stills/$(basename "$clip" .y4m)-%03d.png"
done
natprior train stills --patch 11 --gain-control -o stills.prior
for model in coherence stills; do
	natprior analyze tuning $model.prior
	natprior analyze slowness $model.prior "$VIDEO"
done

section "Temporal coherence: lags and controls"
for change in lag=3 lag=12 lag=24 unfiltered shuffled; do
	name=coherence-${change/=/}
	natprior train "$VIDEO" --kind coherence --$change -o $name.prior
	natprior analyze tuning $name.prior
	natprior inspect $name.prior -o $name
done

section "The autoregressive energy model"
natprior train "$VIDEO" --kind autoregressive -o autoregressive.prior
natprior analyze slowness autoregressive.prior "$VIDEO"
natprior analyze tuning autoregressive.prior
natprior inspect autoregressive.prior -o autoregressive
mkdir halved
for clip in "$VIDEO"/*.y4m; do
	ffmpeg -v error -i "$clip" -vf scale=iw/2:ih/2:flags=area "halved/$(basename "$clip")"
done
natprior train halved --kind autoregressive --samples 50000 -o autoregressive-halved.prior
natprior analyze tuning autoregressive-halved.prior

section "Bubbles"
natprior train "$VIDEO" --kind bubbles -o bubbles.prior
natprior analyze topography bubbles.prior
natprior inspect bubbles.prior -o bubbles

section "Linear slow feature analysis"
natprior train "$VIDEO" --kind sfa -o sfa.prior
natprior analyze tuning sfa.prior
natprior analyze slowness sfa.prior "$VIDEO"
natprior inspect sfa.prior -o sfa

section "Quadratic slow feature analysis"
mkdir moved
for i in 1 2 3 4 5 6; do
	ffmpeg -v error -i "$BOOK/$i.tiff" -frames:v 400 -pix_fmt gray -vf "loop=-1:1,
		crop=128:128:(iw-ow)/2+60*sin(n/17):(ih-oh)/2+60*sin(n/13), rotate=2*sin(n/41):88:88,
		zoompan=1.2+0.2*sin(on/11):(iw-iw/zoom)/2:(ih-ih/zoom)/2:1:44x44" moved/$i.y4m
done
natprior train moved --kind sfa --quadratic -o sfa-moved.prior
natprior analyze slowness sfa-moved.prior moved -o sfa-moved
natprior train "$VIDEO" --kind sfa --quadratic -o sfa-quadratic.prior
natprior analyze slowness sfa-quadratic.prior "$VIDEO" -o sfa-quadratic
natprior train "$VIDEO" --kind sfa --quadratic --shuffled -o sfa-shuffled.prior
natprior analyze slowness sfa-shuffled.prior "$VIDEO"

section "Sparse quadratic slow feature analysis"
natprior train "$VIDEO" --kind sfa --quadratic --sparse -o sfa-sparse.prior
natprior analyze slowness sfa-sparse.prior "$VIDEO" -o sfa-sparse
natprior train moved --kind sfa --quadratic --sparse -o sfa-moved-sparse.prior
natprior analyze slowness sfa-moved-sparse.prior moved -o sfa-moved-sparse

echo "All experiments took $SECONDS seconds."

if [[ $# == 3 ]]; then
	grep -o 'images/experiments/[^)]*' "$page" | while read -r small; do
		mkdir -p "$(dirname "$project/docs/$small")"
		convert "${small#images/experiments/}" -resize '760x480>' +dither -colors 40 -strip "PNG8:$project/docs/$small"
	done
fi
