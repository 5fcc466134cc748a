package raster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/jpeg"
)

// A segmentKind is a marker and the text that the segment's data starts with.
type segmentKind struct {
	marker byte
	prefix string
}

var (
	jfifSegment        = segmentKind{jpeg.APP0, "JFIF\x00"}
	exifSegment        = segmentKind{jpeg.APP0 + 1, exifPrefix}
	xmpSegment         = segmentKind{jpeg.APP0 + 1, "http://ns.adobe.com/xap/1.0/\x00"}
	extendedXMPSegment = segmentKind{jpeg.APP0 + 1, "http://ns.adobe.com/xmp/extension/\x00"}
	iccSegment         = segmentKind{jpeg.APP0 + 2, "ICC_PROFILE\x00"}
	photoshopSegment   = segmentKind{jpeg.APP0 + 13, "Photoshop 3.0\x00"}
	commentSegment     = segmentKind{jpeg.COM, ""}

	// These describe the input's bytes, and would be wrong in any other file.
	credentialsSegment = segmentKind{jpeg.APP0 + 11, "JP"}
	pictureListSegment = segmentKind{jpeg.APP0 + 2, "MPF\x00"}
	gainMapSegment     = segmentKind{jpeg.APP0 + 2, "urn:iso:std:iso:ts:21496"}
	adobeSegment       = segmentKind{jpeg.APP0 + 14, "Adobe"}
	otherAPP0Segment   = segmentKind{jpeg.APP0, ""}
)

// take removes the segments of a kind from the list, and returns their data
// without the prefix.
func (k segmentKind) take(list *[]jpeg.Segment) (bodies [][]byte) {
	*list = slices.DeleteFunc(*list, func(s jpeg.Segment) bool {
		body, ok := bytes.CutPrefix(s.Data, []byte(k.prefix))
		if ok = ok && s.Marker == k.marker; ok {
			bodies = append(bodies, body)
		}
		return ok
	})
	return bodies
}

func (d *decoder) openJPEG(ctx context.Context) error {
	err := d.openPicture(d.readJPEG)
	if err != jpeg.ErrArithmetic {
		return err
	}
	header, _ := jpeg.ReadHeader(d.r)
	if err := d.admit(jpegInfo(header), 1); err != nil {
		return err
	}
	if err := d.replaceBy(ctx, &arithmeticJPEG); err != nil {
		return err
	}
	return d.openPicture(d.readJPEG)
}

func jpegInfo(h jpeg.Header) Info {
	return Info{Width: h.Width, Height: h.Height, Channels: min(h.Components, 3)}
}

func (d *decoder) readJPEG(check func(Info) error) (*Image, error) {
	header, err := jpeg.ReadHeader(d.r)
	if err != nil {
		return nil, err
	}
	if header.Components == 2 {
		return nil, fault.Unsupported("it has two components")
	}
	if err := check(jpegInfo(header)); err != nil {
		return nil, err
	}
	data, err := fault.ReadWithSlack(d.r, 0, d.r.Size(), jpeg.Slack)
	if err != nil {
		return nil, err
	}
	decoded, err := jpeg.Decode(data, jpeg.FromMarkers, func(h jpeg.Header) error {
		if h != header {
			return errChanged
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	d.omitIf(decoded.Short, "the last few blocks (the file lacks them, so they were made up)")
	m := jpegInfo(header).withBytes(decoded.Pix)
	m.Meta = d.jpegMetadata(decoded.Segments, decoded.Trailer)
	if header.Components == 4 {
		storage{samples: 4, cmyk: true, inks: d.takeInkProfile(&m.Meta)}.interpret(m)
	}
	return m, nil
}

func (d *decoder) jpegMetadata(segments []jpeg.Segment, trailer []byte) (meta Metadata) {
	if jfif := jfifSegment.take(&segments); jfif != nil && len(jfif[0]) >= 7 && Unit(jfif[0][2]) <= Centimetre {
		b := jfif[0]
		r := Resolution{float64(binary.BigEndian.Uint16(b[3:])), float64(binary.BigEndian.Uint16(b[5:])), Unit(b[2])}
		if r.informative() {
			meta.Resolution = r
		}
	}
	meta.setEXIF(joinEXIF(exifSegment.take(&segments)))
	for i, packet := range xmpSegment.take(&segments) {
		d.omitIf(i > 0, "a second XMP packet")
		if i == 0 {
			meta.XMP = packet
		}
	}
	meta.native.extendedXMP = joinExtendedXMP(extendedXMPSegment.take(&segments), extensionID(meta.XMP))
	if parts := iccSegment.take(&segments); parts != nil {
		meta.ICC = joinProfile(parts)
		d.omitIf(meta.ICC == nil, "an incomplete colour profile")
	}
	meta.setResources(slices.Concat(photoshopSegment.take(&segments)...))
	for _, comment := range commentSegment.take(&segments) {
		meta.Comments = append(meta.Comments, string(bytes.TrimRight(comment, "\x00")))
	}
	d.omitIf(credentialsSegment.take(&segments) != nil, "content credentials and other JUMBF boxes")
	d.omitAttachments(&meta, trailer, pictureListSegment.take(&segments) != nil)
	for _, kind := range []segmentKind{gainMapSegment, adobeSegment, otherAPP0Segment} {
		kind.take(&segments)
	}
	meta.native.jpegSegments = segments
	return meta
}

// omitAttachments names what phones and cameras put after the image.
func (d *decoder) omitAttachments(meta *Metadata, trailer []byte, listed bool) {
	holds := func(marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(trailer, []byte(mark)) })
	}
	gainMap := holds("hdrgm", "HDRGainMap", "hdrgainmap", gainMapSegment.prefix)
	clip := holds("\x00\x18ftyp", "\x00\x1cftyp", "\x00\x20ftyp", "\x00\x14ftyp", "MotionPhoto_Data")
	d.omitIf(gainMap, "the HDR gain map")
	d.omitIf(clip, "the motion clip")
	switch {
	case gainMap || clip:
	case holds("\xff\xd8\xff") && listed:
		d.omit("further pictures (previews, depth maps or other views)")
	default:
		d.omitTrailer(trailer)
	}
	if len(trailer) > 0 {
		meta.XMP = withoutAttachments(meta.XMP)
	}
}

// joinEXIF joins the first segment with those that continue it.
func joinEXIF(parts [][]byte) (data []byte) {
	for i, part := range parts {
		if i > 0 && (bytes.HasPrefix(part, []byte("II*\x00")) || bytes.HasPrefix(part, []byte("MM\x00*"))) {
			break
		}
		data = append(data, part...)
	}
	return data
}

// joinProfile joins parts that start with their number and the count of parts.
func joinProfile(parts [][]byte) (profile []byte) {
	parts = slices.DeleteFunc(parts, func(part []byte) bool { return len(part) < 2 })
	slices.SortStableFunc(parts, func(a, b []byte) int { return cmp.Compare(a[0], b[0]) })
	for _, part := range parts {
		profile = append(profile, part[2:]...)
	}
	if len(profile) < 4 || int64(binary.BigEndian.Uint32(profile)) > int64(len(profile)) {
		return nil
	}
	return profile
}

// Each part of extended XMP starts with its id, the whole length and its offset.
const extendedXMPHeader = 32 + 4 + 4

func joinExtendedXMP(parts [][]byte, id string) (packet []byte) {
	parts = slices.DeleteFunc(parts, func(part []byte) bool {
		return len(part) < extendedXMPHeader || string(part[:32]) != id
	})
	slices.SortStableFunc(parts, func(a, b []byte) int { return bytes.Compare(a[36:40], b[36:40]) })
	for _, part := range parts {
		packet = append(packet, part[extendedXMPHeader:]...)
	}
	return packet
}
