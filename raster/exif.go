package raster

import (
	"bytes"
	"slices"

	"github.com/natprior/natprior/raster/internal/icc"
	"github.com/natprior/natprior/raster/internal/ifd"
)

// EXIF data is changed in place wherever possible, because maker notes hold
// offsets that moving them would break.

const exifPrefix = "Exif\x00\x00"

// exifPadding is the tag of the spare room that Windows leaves.
const exifPadding ifd.Tag = 59932

// setEXIF stores the data, and takes from it the orientation and, if the file
// gave none, the resolution.
func (m *Metadata) setEXIF(data []byte) {
	if data = bytes.TrimPrefix(data, []byte(exifPrefix)); len(data) == 0 {
		return
	}
	d, _ := ifd.Parse(data)
	m.EXIF, m.Orientation = data, orientationIn(d)
	if !m.Resolution.informative() {
		m.Resolution = resolutionIn(d)
	}
}

func orientationIn(d ifd.Dir) int {
	if o := d.Int(ifd.Orientation, 0); o <= 8 {
		return o
	}
	return 0
}

// TIFF numbers its units from 1, in the order of Unit.
const firstTIFFUnit = 1

func resolutionIn(d ifd.Dir) Resolution {
	unit := Unit(d.Int(ifd.ResolutionUnit, firstTIFFUnit+int(Inch)) - firstTIFFUnit)
	if unit < NoUnit || unit > Centimetre {
		unit = NoUnit
	}
	if r := (Resolution{d.Ratio(ifd.XResolution), d.Ratio(ifd.YResolution), unit}); r.known() {
		return r
	}
	return Resolution{}
}

// withOrientation returns data that gives the orientation. ok is false if it
// has no place for one other than upright.
func withOrientation(data []byte, orientation int) (out []byte, ok bool) {
	d, _ := ifd.Parse(data)
	f := d.Fields[ifd.Orientation]
	switch {
	case max(orientationIn(d), 1) == max(orientation, 1):
		return data, true
	case f.Data == nil:
		return data, false
	}
	d.SetInts(ifd.Orientation, f.Type, int64(max(orientation, 1)))
	out = slices.Clone(data)
	copy(out[f.Offset:], d.Fields[ifd.Orientation].Data)
	return out, true
}

// uprightEXIF describes an image of the given size after its pixels have been turned.
func uprightEXIF(data []byte, orientation, width, height int) []byte {
	data, _ = withOrientation(exifWithoutPreviews(data), 1)
	d, _ := ifd.Parse(data)
	exif := d.Sub(ifd.EXIF)
	set := func(d ifd.Dir, tag ifd.Tag, values ...int64) {
		old := d.Fields[tag]
		d.SetInts(tag, old.Type, values...)
		copy(data[old.Offset:][:len(old.Data)], d.Fields[tag].Data)
	}
	// These are a centre, perhaps with a diameter or with a width and a height.
	for _, tag := range []ifd.Tag{ifd.SubjectArea, ifd.SubjectLocation} {
		if v := exif.Ints(tag); len(v) >= 2 && exif.Fields[tag].Type == ifd.Short {
			x, y := turnPoint(orientation, float64(v[0]), float64(v[1]), float64(width), float64(height))
			v[0], v[1] = int64(max(x, 0)), int64(max(y, 0))
			if len(v) == 4 && orientation >= 5 {
				v[2], v[3] = v[3], v[2]
			}
			set(exif, tag, v...)
		}
	}
	swap := func(d ifd.Dir, a, b ifd.Tag) {
		if x, y := d.Fields[a], d.Fields[b]; x.Type == y.Type && len(x.Data) == len(y.Data) {
			copy(data[x.Offset:], y.Data)
			copy(data[y.Offset:], x.Data)
		} else if (x.Type == ifd.Short || x.Type == ifd.Long) && (y.Type == ifd.Short || y.Type == ifd.Long) {
			u, v := int64(d.Int(a, 0)), int64(d.Int(b, 0))
			set(d, a, v)
			set(d, b, u)
		}
	}
	if orientation >= 5 {
		// Some programs give the size as it is displayed already.
		if d.Int(ifd.Width, 0) != height {
			swap(d, ifd.Width, ifd.Height)
		}
		if exif.Int(ifd.PixelWidth, 0) != height {
			swap(exif, ifd.PixelWidth, ifd.PixelHeight)
		}
		swap(d, ifd.XResolution, ifd.YResolution)
		swap(exif, ifd.FocalPlaneXResolution, ifd.FocalPlaneYResolution)
	}
	return data
}

// profileFromEXIF returns a profile for Adobe RGB if the data names that space,
// as cameras do in place of embedding one.
func profileFromEXIF(data []byte) []byte {
	if d, _ := ifd.Parse(data); d.Sub(ifd.EXIF).Sub(ifd.Interoperability).Text(ifd.InteropIndex) != "R03" {
		return nil
	}
	return icc.New("Compatible with Adobe RGB (1998)", false, icc.AdobeGamma, icc.AdobeRGB)
}

// withoutMakerNote rebuilds the data without its maker note and thumbnail.
func withoutMakerNote(data []byte) []byte {
	d, _ := ifd.Parse(data)
	delete(d.Sub(ifd.EXIF).Fields, ifd.MakerNote)
	return ifd.Layout{Order: d.Order}.Encode(d)
}

// isDescriptive is true of the tags that mean the same in a TIFF page and in
// the first directory of EXIF data.
func isDescriptive(tag ifd.Tag) bool {
	switch tag {
	case ifd.Description, ifd.EXIF, ifd.GPS,
		269, 285, // document and page name
		271, 272, 305, 316, // make, model, software, host computer
		306, 315, 33432, // date, artist, copyright
		301, 318, 319, // transfer function, white point, primaries
		18246, 18249, 40091, 40092, 40093, 40094, 40095, // Windows: ratings, title and so on
		11, 32781, 42016, 50708, 50735, 50736, // processing software, image ids, camera and lens
		36867, 50341: // date taken, printing hints
		return true
	}
	return false
}
