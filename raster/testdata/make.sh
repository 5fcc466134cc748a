#!/bin/sh
# Makes the files here from a drawn pattern, with ImageMagick 6, libjpeg-turbo,
# libtiff, libwebp and ExifTool, and then runs make_more.sh. Run it in this folder.
#
# exact/NAME-* holds the samples of NAME.png. Beside each file in lossy/ is
# ImageMagick's reading of it.
set -eu
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
rm -rf exact lossy refused converted
mkdir exact lossy refused converted

convert -seed 1 -size 27x19 plasma:red-blue -fill yellow -draw 'rectangle 3,2 9,7' -strip "$work/deep.ppm"
convert "$work/deep.ppm" -depth 8 "$work/rgb.ppm"
convert "$work/rgb.ppm" -strip PNG24:rgb.png
convert rgb.png -colorspace gray -depth 8 -strip grey.png
convert grey.png -threshold 40% -strip bw.png
convert rgb.png -colors 12 -depth 8 -strip PNG24:few.png
convert "$work/deep.ppm" \( -size 27x19 gradient: \) -alpha off -compose copy_opacity -composite -strip PNG64:deep.png
convert deep.png -depth 8 -strip PNG32:rgba.png

for method in none lzw zip rle zstd; do
	convert rgb.png -compress $method -define tiff:rows-per-strip=5 exact/rgb-$method.tif
done
tiffcp -8 -p separate -t -w 16 -l 16 -c lzw:2 exact/rgb-none.tif exact/rgb-big-planes-tiles.tif
tiffcp -f lsb2msb -c lzw exact/rgb-none.tif exact/rgb-reversed-bits.tif
convert deep.png -define tiff:endian=msb -compress zip exact/deep-motorola.tif
convert deep.png -define tiff:tile-geometry=16x16 -compress lzw exact/deep-tiles.tif
convert rgba.png exact/rgba-plain.tif
for bits in 16 32 64; do
	convert grey.png -define quantum:format=floating-point -depth $bits -compress zip exact/grey-float$bits.tif
done
for bits in 12 32; do convert grey.png -depth $bits -compress none exact/grey-$bits.tif; done
convert grey.png -negate -compress none exact/grey-min-is-white.tif
tiffset -s 262 0 exact/grey-min-is-white.tif
convert few.png -type palette exact/few-palette.tif
convert bw.png -compress group4 exact/bw-fax4.tif
tiffcp -c g3 exact/bw-fax4.tif exact/bw-fax3.tif
convert rgb.png \( +clone -resize 50% \) exact/rgb-with-preview.tif
tiffset -d 1 -s 254 1 exact/rgb-with-preview.tif

convert rgb.png BMP2:exact/rgb-os2.bmp
convert rgb.png BMP3:exact/rgb-v3.bmp
convert rgba.png exact/rgba-v5.bmp
convert few.png -type palette exact/few-4bit.bmp
convert bw.png exact/bw-1bit.bmp
convert rgb.png -compress none exact/rgb-plain.ppm
convert rgb.png -endian msb exact/rgb-float.pfm
convert grey.png -depth 12 exact/grey-4095.pgm
convert bw.png exact/bw-raw.pbm
convert bw.png -compress none exact/bw-plain.pbm
convert deep.png exact/deep-alpha.pam
convert few.png -interlace png -strip PNG8:exact/few-interlaced.png
cwebp -quiet -lossless -exact rgba.png -o exact/rgba-lossless.webp

for sampling in 1x1 2x1 1x2 2x2 4x1; do cjpeg -quality 90 -sample $sampling "$work/rgb.ppm" >lossy/$sampling.jpg; done
cjpeg -progressive -restart 2B -quality 97 "$work/rgb.ppm" >lossy/progressive.jpg
printf '0;1;2;' >"$work/scans"
cjpeg -scans "$work/scans" "$work/rgb.ppm" >lossy/three-scans.jpg
cjpeg -rgb -restart 1B "$work/rgb.ppm" >lossy/rgb.jpg
cjpeg -grayscale -sample 2x2 "$work/rgb.ppm" >lossy/grey.jpg
convert rgb.png -colorspace cmyk lossy/cmyk.jpg
convert rgb.png -colorspace cmyk lossy/cmyk.tif
convert rgba.png -define tiff:alpha=associated lossy/premultiplied.tif
tiffcp -c jpeg -r 16 exact/rgb-none.tif lossy/jpeg.tif
convert rgb.png -define bmp:subtype=RGB555 lossy/555.bmp
convert grey.png -type palette -compress rle lossy/runs.bmp
cwebp -quiet rgb.png -o lossy/opaque.webp
cwebp -quiet rgba.png -o lossy/alpha.webp
for file in lossy/*; do convert "$file" -colorspace sRGB -strip "PNG32:$file.png"; done

cjpeg -arithmetic "$work/rgb.ppm" >converted/arithmetic.jpg
convert rgb.png -colorspace lab converted/Lab.tif
img2webp rgb.png few.png -o refused/animation.webp 2>/dev/null

cp lossy/2x2.jpg camera.jpg
exiftool -q -overwrite_original -Make=Pinhole -Orientation#=6 -XResolution=300 -YResolution=240 -ResolutionUnit=inches \
	-JFIF:all= -ExifImageWidth=27 -ExifImageHeight=19 -ISO=3200 -InteropIndex#=R03 -GPSLatitude=12.5 \
	'-ThumbnailImage<=lossy/grey.jpg' -XMP-tiff:Orientation#=6 -XMP-dc:Title=Harbour -IPTC:Keywords=boats \
	-Comment='Dull weather' camera.jpg

./make_more.sh
