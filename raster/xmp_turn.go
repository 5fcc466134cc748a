package raster

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Sizes and regions in XMP refer to the pixels as they are stored, and must turn with them.

// The regions that are turned, and those that are dropped instead.
const (
	turnedRegionNames = `mwg-rs:Regions|MP:RegionInfo`
	otherRegionNames  = `Iptc4xmpExt:ImageRegion|acdsee-rs:Regions|exif:Subject(?:Area|Location)`
)

var (
	otherRegions = regexp.MustCompile(otherRegionNames)
	mwgArea      = regexp.MustCompile(`(?s)<mwg-rs:Area\b.*?(?:/>|</mwg-rs:Area>)`)
	mwgSize      = regexp.MustCompile(`(?s)<mwg-rs:AppliedToDimensions\b.*?(?:/>|</mwg-rs:AppliedToDimensions>)`)
	xmpValue     = regexp.MustCompile(`([\w-]+:\w+)(\s*=\s*["']|>)([^<"']*)`)
)

func hasOtherRegions(packet []byte) bool { return otherRegions.Match(packet) }

// turnPoint returns where a point lies once an image of the given size is upright.
func turnPoint(orientation int, x, y, width, height float64) (float64, float64) {
	if mirrorsX(orientation) {
		x = width - x
	}
	if mirrorsY(orientation) {
		y = height - y
	}
	if orientation >= 5 {
		return y, x
	}
	return x, y
}

// uprightXMP describes the image after its pixels have been turned.
func uprightXMP(packet []byte, orientation int) []byte {
	if len(packet) == 0 {
		return packet
	}
	if hasOtherRegions(packet) {
		packet = withoutProperties(packet, otherRegionNames)
	}
	packet = editValues(packet, func(values map[string]string) {
		values["tiff:Orientation"] = "1"
		if orientation >= 5 {
			swapTexts(values, "tiff:ImageWidth", "tiff:ImageLength")
			swapTexts(values, "tiff:XResolution", "tiff:YResolution")
			swapTexts(values, "exif:PixelXDimension", "exif:PixelYDimension")
			swapTexts(values, "exif:FocalPlaneXResolution", "exif:FocalPlaneYResolution")
		}
	})
	if !bytes.Contains(packet, []byte("Region")) {
		return packet
	}
	packet = mwgSize.ReplaceAllFunc(packet, func(size []byte) []byte {
		return editValues(size, func(values map[string]string) {
			if orientation >= 5 {
				swapTexts(values, "stDim:w", "stDim:h")
			}
		})
	})
	packet = mwgArea.ReplaceAllFunc(packet, func(area []byte) []byte {
		return editValues(area, func(values map[string]string) {
			x, y := turnPoint(orientation, number(values["stArea:x"]), number(values["stArea:y"]), 1, 1)
			values["stArea:x"], values["stArea:y"] = fraction(x), fraction(y)
			if orientation >= 5 {
				swapTexts(values, "stArea:w", "stArea:h")
			}
		})
	})
	return xmpValue.ReplaceAllFunc(packet, func(property []byte) []byte { return turnRectangle(property, orientation) })
}

// turnRectangle turns a property if it is a region of Microsoft's: left, top, width and height.
func turnRectangle(property []byte, orientation int) []byte {
	match := xmpValue.FindSubmatch(property)
	parts := strings.Split(string(match[3]), ",")
	if string(match[1]) != "MPReg:Rectangle" || len(parts) != 4 {
		return property
	}
	w, h := number(parts[2]), number(parts[3])
	x, y := turnPoint(orientation, number(parts[0])+w/2, number(parts[1])+h/2, 1, 1)
	if orientation >= 5 {
		w, h = h, w
	}
	text := strings.Join([]string{fraction(x - w/2), fraction(y - h/2), fraction(w), fraction(h)}, ", ")
	return []byte(string(match[1]) + string(match[2]) + text)
}

// editValues lets edit change the simple properties of a text, by name. It adds none.
func editValues(text []byte, edit func(values map[string]string)) []byte {
	before, after := map[string]string{}, map[string]string{}
	for _, match := range xmpValue.FindAllSubmatch(text, -1) {
		if value := string(match[3]); strings.TrimSpace(value) != "" {
			before[string(match[1])], after[string(match[1])] = value, value
		}
	}
	edit(after)
	return xmpValue.ReplaceAllFunc(text, func(property []byte) []byte {
		match := xmpValue.FindSubmatch(property)
		if name := string(match[1]); before[name] == string(match[3]) && before[name] != "" {
			return []byte(name + string(match[2]) + after[name])
		}
		return property
	})
}

func swapTexts(values map[string]string, a, b string) {
	if values[a] != "" && values[b] != "" {
		values[a], values[b] = values[b], values[a]
	}
}

func number(text string) float64 {
	v, _ := strconv.ParseFloat(strings.TrimSpace(text), 64) // what is no number was no region
	return v
}

func fraction(v float64) string { return strconv.FormatFloat(math.Round(v*1e9)/1e9, 'f', -1, 64) }
