package raster

import (
	"bytes"
	"regexp"
	"slices"
)

// Packets are edited as text, which leaves all else in them as it was. The
// prefixes are those that the specifications of these properties prescribe.

// withoutProperties removes properties, whether attributes or elements. name is
// a regular expression.
func withoutProperties(packet []byte, name string) (kept []byte) {
	start := regexp.MustCompile(`\s(?:` + name + `)\s*=\s*(?:"[^"]*"|'[^']*')|<(` + name + `)(?:\s[^>]*|/)?>`)
	for {
		at := start.FindSubmatchIndex(packet)
		if at == nil {
			return append(kept, packet...)
		}
		rest := packet[at[1]:]
		if at[2] >= 0 && packet[at[1]-2] != '/' {
			_, rest, _ = bytes.Cut(rest, []byte("</"+string(packet[at[2]:at[3]])+">"))
		}
		kept, packet = append(kept, packet[:at[0]]...), rest
	}
}

// withoutAttachments removes the properties that point to gain maps and motion
// clips after the image, so that no viewer looks for them.
func withoutAttachments(packet []byte) []byte {
	if packet == nil {
		return nil
	}
	return withoutProperties(packet, `(?:G?Container:Directory|hdrgm:\w+|G?Camera:(?:MotionPhoto|MicroVideo)\w*)`)
}

// wholeXMP returns the packet joined with the extension that JPEG keeps apart.
func (m Metadata) wholeXMP() []byte {
	const open, end = "<rdf:Description", "</rdf:RDF>"
	extension := m.native.extendedXMP
	from, to := bytes.Index(extension, []byte(open)), bytes.LastIndex(extension, []byte(end))
	if from < 0 || to < from {
		return m.XMP
	}
	packet := withoutProperties(m.XMP, "xmpNote:HasExtendedXMP")
	at := bytes.LastIndex(packet, []byte(end))
	if at < 0 {
		return m.XMP
	}
	return slices.Concat(packet[:at], extension[from:to], packet[at:])
}

// extensionID returns the 32 digits by which a packet names its extension.
func extensionID(packet []byte) string {
	if !bytes.Contains(packet, []byte("HasExtendedXMP")) {
		return ""
	}
	if match := regexp.MustCompile(`HasExtendedXMP(?:\s*=\s*["']|>)\s*(\w{32})`).FindSubmatch(packet); match != nil {
		return string(match[1])
	}
	return ""
}

// pointerXMP returns a packet that only names an extension.
func pointerXMP(id string) []byte {
	return []byte(
		`<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">` +
			`<rdf:Description rdf:about="" xmlns:xmpNote="http://ns.adobe.com/xmp/note/" xmpNote:HasExtendedXMP="` +
			id + `"/>` +
			`</rdf:RDF></x:xmpmeta>`)
}

// bareXMP removes a packet's wrapper and padding.
func bareXMP(packet []byte) []byte {
	return bytes.TrimSpace(regexp.MustCompile(`<\?xpacket[^>]*>`).ReplaceAll(packet, nil))
}
