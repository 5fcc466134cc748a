// Package xmledit changes parts of an XML text and leaves all else in it byte
// for byte, which decoding and encoding it again would not.
package xmledit

import (
	"cmp"
	"encoding/xml"
	"errors"
	"html"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// An Element is a node of the tree. A nil one has no children and no attributes.
type Element struct {
	// Tag is the name with its prefix, and Text the content without blanks around it.
	Tag, Text  string
	name       string
	attributes []xml.Attr
	children   []*Element
	// The element lies from start to end, and its start tag ends at content.
	start, content, end int
}

// A Document is a text and the changes to make in it.
type Document struct {
	Root  *Element
	text  string
	edits []edit
}

type edit struct {
	start, end int
	text       string
}

// Parse reads the first element of a text.
func Parse(text string) (*Document, error) {
	source := []byte(text)
	if !utf8.ValidString(text) { // programs write Latin-1 and call it UTF-8
		for i, b := range source {
			source[i] = min(b, '~')
		}
	}
	d := xml.NewDecoder(strings.NewReader(string(source)))
	d.Strict, d.CharsetReader = false, func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	var open []*Element
	for {
		start := int(d.InputOffset())
		token, err := d.RawToken()
		if err != nil {
			return nil, err
		}
		switch t := token.(type) {
		case xml.StartElement:
			tag := strings.TrimPrefix(t.Name.Space+":"+t.Name.Local, ":")
			open = append(open, &Element{Tag: tag, name: t.Name.Local, attributes: t.Attr, start: start,
				content: int(d.InputOffset())})
		case xml.CharData:
			if len(open) > 0 {
				open[len(open)-1].Text = cmp.Or(open[len(open)-1].Text, strings.TrimSpace(string(t)))
			}
		case xml.EndElement:
			if len(open) == 0 {
				return nil, errors.New("an element ends that never began")
			}
			e := open[len(open)-1]
			e.end, open = int(d.InputOffset()), open[:len(open)-1]
			if len(open) == 0 {
				return &Document{Root: e, text: text}, nil
			}
			open[len(open)-1].children = append(open[len(open)-1].children, e)
		}
	}
}

// All returns the children that have a name, whatever its prefix.
func (e *Element) All(name string) (all []*Element) {
	for i := 0; e != nil && i < len(e.children); i++ {
		if e.children[i].name == name {
			all = append(all, e.children[i])
		}
	}
	return all
}

// First returns the first of All, or nil.
func (e *Element) First(name string) *Element { return append(e.All(name), nil)[0] }

// Attribute returns an attribute's value, or nothing.
func (e *Element) Attribute(name string) string {
	for i := 0; e != nil && i < len(e.attributes); i++ {
		if a := e.attributes[i]; a.Name == (xml.Name{Local: name}) {
			return a.Value
		}
	}
	return ""
}

// Int returns an attribute's value if it is a number from 0 to 2^31, or else fallback.
func (e *Element) Int(name string, fallback int) int {
	if v, err := strconv.ParseUint(e.Attribute(name), 10, 31); err == nil {
		return int(v)
	}
	return fallback
}

// Replace puts text in the place of an element.
func (d *Document) Replace(e *Element, text string) {
	d.edits = append(d.edits, edit{e.start, e.end, text})
}

var attribute = regexp.MustCompile(`([^\s=<]+)\s*=\s*("[^"]*"|'[^']*')`)

// SetAttribute changes the value of an attribute, if the element has it.
func (d *Document) SetAttribute(e *Element, name, value string) {
	tag := d.text[e.start:e.content]
	for _, at := range attribute.FindAllStringSubmatchIndex(tag, -1) {
		if tag[at[2]:at[3]] == name {
			d.edits = append(d.edits, edit{e.start + at[4], e.start + at[5], `"` + html.EscapeString(value) + `"`})
		}
	}
}

// String returns the changed text. A change inside a replaced element is void.
func (d *Document) String() string {
	slices.SortStableFunc(d.edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, e := range d.edits {
		if e.start >= done {
			out.WriteString(d.text[done:e.start] + e.text)
			done = e.end
		}
	}
	return out.String() + d.text[done:]
}
