#!/bin/sh
# Makes the files that need a converter, and those of scientific programs. It
# takes the converters of docs/formats.md, libheif's and libavif's encoders,
# GDAL, and Python with NumPy, astropy and tifffile.
set -eu
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir -p arrays

# Each shows rgb.png or, with "alpha" in its name, rgba.png.
vips rot rgb.png "$work/side.png" d270
exiftool -q -b -EXIF camera.jpg >"$work/exif"
exiftool -q -b -XMP camera.jpg >"$work/xmp"
avifenc --lossless --irot 3 --cicp 12/13/0 --exif "$work/exif" --xmp "$work/xmp" "$work/side.png" converted/turned.avif >/dev/null
vips heifsave deep.png converted/deep-alpha.heic --Q 95 --bitdepth 10 --subsample-mode off --strip
cjxl --quiet -d 0 rgba.png converted/alpha.jxl
cjxl --quiet lossy/1x1.jpg converted/jpeg.jxl
vips jp2ksave deep.png converted/deep-alpha.jp2 --lossless
oiiotool rgb.png -d half --nosoftwareattrib -o converted/half.exr
tiffcp -c lzma exact/rgb-none.tif converted/lzma.tif
tiffcp -c g3 -r 8 exact/bw-fax4.tif exact/bw-fax3-strips.tif

# In each, sample number i of the array is i % 251.
/usr/bin/python3 - <<'PYTHON'
import numpy, tifffile
from astropy.io import fits

def counted(shape, kind):
    return (numpy.arange(numpy.prod(shape)) % 251).reshape(shape).astype(kind)

numpy.save("arrays/fortran.npy", numpy.asfortranarray(counted((2, 5, 7), ">i4")))
tifffile.imwrite("arrays/frames.tif", counted((4, 5, 7), "u2"))
tifffile.imwrite("arrays/imagej.tif", counted((2, 3, 2, 5, 7), "f4"), imagej=True, metadata={"axes": "TZCYX"})
tifffile.imwrite("arrays/palette.ome.tif", counted((3, 2, 5, 7), "u1"), metadata={"axes": "CZYX"},
                 colormap=numpy.tile(numpy.arange(256, dtype="u2") * 257, (3, 1)) // [[1], [2], [3]])
tifffile.imwrite("arrays/bands.tif", counted((5, 7, 6), "i2"), photometric="minisblack", planarconfig="contig")
scaled = fits.ImageHDU(counted((2, 5, 7), "f8"), name="SCI")
scaled.scale("int16", bscale=0.5, bzero=100)
fits.HDUList([
    fits.PrimaryHDU(), scaled, fits.ImageHDU(counted((5, 7), "f4"), name="ERR"),
]).writeto("arrays/extensions.fits", overwrite=True, checksum=True)
fits.PrimaryHDU(counted((5, 7), "u2")).writeto("arrays/unsigned.fits.gz", overwrite=True)
fits.CompImageHDU(counted((5, 7), "i2")).writeto("converted/rice.fits", overwrite=True)
PYTHON
