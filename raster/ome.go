package raster

import (
	"crypto/sha256"
	"fmt"
	"html"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/xmledit"
)

// An OME description lists images, each with its sizes, and in TiffData elements
// says in which file and directory each plane lies. Readers follow those to
// whichever file they name.

func fromOME(description string) bool {
	return strings.HasPrefix(description, "<") &&
		(strings.Contains(description, "<OME") || strings.Contains(description, ":OME"))
}

type omeDocument struct {
	*xmledit.Document
	// id is this file's UUID.
	id     string
	images []omeImage
	// files has the name of each file that planes are said to be in, by its UUID.
	files map[string]string
}

type omeImage struct {
	element, pixels *xmledit.Element
	axes            []Axis
}

// omeLetters are the letters of the axes that an image has besides X and Y.
const omeLetters = "ZCT"

func omeAxis(letter rune) AxisKind { return AxisKind(strings.ToLower(string(letter))[0]) }

// parseOME returns nil for a description that cannot be read.
func parseOME(description string) *omeDocument {
	parsed, err := xmledit.Parse(description)
	if err != nil {
		return nil
	}
	doc := &omeDocument{Document: parsed, id: parsed.Root.Attribute("UUID"), files: map[string]string{}}
	for _, element := range parsed.Root.All("Image") {
		im := omeImage{element: element, pixels: element.First("Pixels")}
		order, letters := im.pixels.Attribute("DimensionOrder"), []rune(omeLetters)
		slices.SortStableFunc(letters, func(a, b rune) int {
			return strings.IndexRune(order, a) - strings.IndexRune(order, b)
		})
		for _, letter := range slices.Backward(letters) {
			im.axes = append(im.axes, Axis{omeAxis(letter), im.size(letter)})
		}
		for _, data := range im.pixels.All("TiffData") {
			if file := data.First("UUID"); file != nil {
				doc.files[file.Text] = file.Attribute("FileName")
			}
		}
		doc.images = append(doc.images, im)
	}
	if doc.id == "" && len(doc.files) == 1 {
		doc.id = slices.Collect(maps.Keys(doc.files))[0]
	}
	return doc
}

func (im omeImage) samples() int { return max(1, im.pixels.First("Channel").Int("SamplesPerPixel", 1)) }

// size returns the number of planes along an axis.
func (im omeImage) size(letter rune) int {
	size := im.pixels.Int("Size"+string(letter), 1)
	if letter == 'C' {
		size /= im.samples()
	}
	return max(1, size)
}

func (doc *omeDocument) meaning() sampleMeaning {
	if doc == nil {
		return asTagged
	}
	return asMeasurements
}

// placeOf reads the attributes whose names are a prefix and an axis's letter.
func placeOf(e *xmledit.Element, prefix string) (p Place) {
	for _, letter := range omeLetters {
		*p.along(omeAxis(letter)) = e.Int(prefix+string(letter), 0)
	}
	return p
}

// places returns the place of each of this file's pages, or nil unless the
// description gives exactly so many. Each image is a position.
func (doc *omeDocument) places(pages int) []Place {
	if doc == nil {
		return nil
	}
	places, known, count := make([]Place, pages), make([]bool, pages), 0
	for position, im := range doc.images {
		for _, data := range im.pixels.All("TiffData") {
			if file := data.First("UUID"); file != nil && file.Text != doc.id {
				continue
			}
			plane, first, page := 0, placeOf(data, "First"), data.Int("IFD", 0)
			for _, axis := range im.axes {
				plane = min(plane*axis.Size+*first.along(axis.Kind), fault.MaxPages)
			}
			planes := pagesIn(im.axes) - plane
			if data.Attribute("IFD") != "" {
				planes = 1
			}
			for i := range data.Int("PlaneCount", data.Int("NumPlanes", planes)) {
				if page+i >= pages || known[page+i] {
					return nil
				}
				places[page+i], known[page+i], count = placeIn(im.axes, plane+i), true, count+1
				places[page+i].Position = position
			}
		}
	}
	if count < pages {
		return nil
	}
	return places
}

// omeFor returns the description for the file that is being written, or nothing
// if it does not fit. It names no file but results.
func (w *Writer) omeFor(description string, first pageShape) string {
	doc := parseOME(description)
	if master := doc.master(); master != nil {
		return w.linkToMaster(doc, master)
	}
	places := doc.places(w.stack.Pages)
	if places == nil {
		return ""
	}
	pixels := doc.images[places[0].Position].pixels
	if pixels.Int("SizeX", 0) != first.width || pixels.Int("SizeY", 0) != first.height ||
		!strings.EqualFold(pixels.Attribute("Type"), depths[first.depth].ome) {
		return ""
	}
	if doc.Root.Attribute("UUID") != "" {
		doc.SetAttribute(doc.Root, "UUID", resultID(doc.id))
	}
	if !w.linkResults(doc) {
		w.omitIf(len(doc.files) > 1, "the links to the other files of its OME set")
		doc.keepOnly(places)
	}
	return doc.String()
}

// master returns the element by which a file of a set leaves its description to another.
func (doc *omeDocument) master() *xmledit.Element {
	if doc == nil {
		return nil
	}
	return doc.Root.First("BinaryOnly")
}

func (w *Writer) linkToMaster(doc *omeDocument, master *xmledit.Element) string {
	name := w.resultOf(master.Attribute("MetadataFile"))
	if name == "" {
		return ""
	}
	doc.SetAttribute(doc.Root, "UUID", resultID(doc.id))
	doc.SetAttribute(master, "MetadataFile", name)
	doc.SetAttribute(master, "UUID", resultID(master.Attribute("UUID")))
	return doc.String()
}

func (w *Writer) resultOf(name string) string {
	if w.opts.Sibling == nil || name == "" {
		return ""
	}
	return w.opts.Sibling(name)
}

// resultID returns the UUID of the result of a file, which each file of a set can work out.
func resultID(id string) string {
	h := sha256.Sum256([]byte("natprior " + id))
	h[6], h[8] = h[6]&0x0f|0x80, h[8]&0x3f|0x80 // version 8 of RFC 9562
	return fmt.Sprintf("urn:uuid:%x-%x-%x-%x-%x", h[:4], h[4:6], h[6:8], h[8:10], h[10:16])
}

// linkResults makes a set of files name their results, if each will have one.
func (w *Writer) linkResults(doc *omeDocument) bool {
	results := map[string]string{}
	for id, name := range doc.files {
		if results[id] = w.resultOf(name); results[id] == "" || len(doc.files) == 1 {
			return false
		}
	}
	for _, im := range doc.images {
		for _, data := range im.pixels.All("TiffData") {
			if file := data.First("UUID"); file != nil {
				name := html.EscapeString(results[file.Text])
				doc.Replace(file, fmt.Sprintf(`<%s FileName="%s">%s</%[1]s>`, file.Tag, name, resultID(file.Text)))
			}
		}
	}
	return true
}

// keepOnly reduces the description to this file's own pages, which then need no file name.
func (doc *omeDocument) keepOnly(places []Place) {
	pagesOf := map[int][]int{}
	for page, place := range places {
		pagesOf[place.Position] = append(pagesOf[place.Position], page)
	}
	for position, im := range doc.images {
		if pagesOf[position] == nil && im.pixels.First("TiffData") != nil {
			doc.Replace(im.element, "")
		} else if pagesOf[position] != nil {
			doc.keepPlanes(im, places, pagesOf[position])
		}
	}
}

// keepPlanes reduces an image to the depths, channels and times that some pages have.
func (doc *omeDocument) keepPlanes(im omeImage, places []Place, pages []int) {
	kept := map[rune][]int{}
	for _, letter := range omeLetters {
		for _, page := range pages {
			kept[letter] = append(kept[letter], *places[page].along(omeAxis(letter)))
		}
		slices.Sort(kept[letter])
		if kept[letter] = slices.Compact(kept[letter]); len(kept[letter]) != im.size(letter) {
			each := im.pixels.Int("Size"+string(letter), 1) / im.size(letter)
			doc.SetAttribute(im.pixels, "Size"+string(letter), strconv.Itoa(each*len(kept[letter])))
		}
	}
	renumber := func(p Place, set func(letter rune, index int)) (present bool) {
		for _, letter := range omeLetters {
			if _, present = slices.BinarySearch(kept[letter], *p.along(omeAxis(letter))); !present {
				return false
			}
		}
		for _, letter := range omeLetters {
			index, _ := slices.BinarySearch(kept[letter], *p.along(omeAxis(letter)))
			set(letter, index)
		}
		return true
	}
	for c, channel := range im.pixels.All("Channel") {
		if _, present := slices.BinarySearch(kept['C'], c); !present {
			doc.Replace(channel, "")
		}
	}
	for _, plane := range im.pixels.All("Plane") {
		set := func(letter rune, index int) { doc.SetAttribute(plane, "The"+string(letter), strconv.Itoa(index)) }
		if !renumber(placeOf(plane, "The"), set) {
			doc.Replace(plane, "")
		}
	}
	var list strings.Builder
	old := im.pixels.All("TiffData")
	for _, page := range pages {
		fmt.Fprintf(&list, `<%s IFD="%d" PlaneCount="1"`, old[0].Tag, page)
		renumber(places[page], func(letter rune, index int) { fmt.Fprintf(&list, ` First%c="%d"`, letter, index) })
		list.WriteString("/>")
	}
	for _, data := range old {
		doc.Replace(data, list.String())
		list.Reset()
	}
}
