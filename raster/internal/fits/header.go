// Package fits reads and writes the structure of FITS files (standard 4.0): a
// sequence of units, each a header of 80-character cards followed by data.
package fits

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// CardSize is the length of a card. Headers and data fill whole blocks.
const (
	CardSize  = 80
	blockSize = 2880
)

// A Header is a unit's cards without END. Its methods never write to it.
type Header []string

// Key returns a card's keyword.
func Key(card string) string { return strings.TrimRight(card[:8], " ") }

// IsEnd reports whether a card ends its header.
func IsEnd(card string) bool { return strings.TrimRight(card[:8], " \x00") == "END" }

// Card returns the card for a value, which is text, a number or a truth value.
func Card[T string | int | float64 | bool](key string, value T) string {
	text := strings.ToUpper(fmt.Sprintf("%20v", value))
	switch v := any(value).(type) {
	case string:
		text = fmt.Sprintf("'%-8s'", strings.ReplaceAll(v, "'", "''"))
	case float64:
		text = fmt.Sprintf("%20.0f", v) // only whole offsets are made
	case bool:
		text = fmt.Sprintf("%20.1s", strings.TrimSpace(text))
	}
	return fmt.Sprintf("%-80.80s", fmt.Sprintf("%-8s= %s", key, text))
}

// History returns the cards for a line of history, in printable ASCII.
func History(text string) (cards Header) {
	printable := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
	for line := range slices.Chunk([]byte(printable), CardSize-8) {
		cards = append(cards, fmt.Sprintf("HISTORY %-72s", line))
	}
	return cards
}

func (h Header) find(key string) int {
	return slices.IndexFunc(h, func(card string) bool { return card[8] == '=' && Key(card) == key })
}

// Has reports whether the keyword has a value.
func (h Header) Has(key string) bool { return h.find(key) >= 0 }

// Text returns a keyword's value without its quotes and comment, or nothing.
func (h Header) Text(key string) string {
	i := h.find(key)
	if i < 0 {
		return ""
	}
	value := strings.TrimSpace(h[i][9:])
	if quoted, ok := strings.CutPrefix(value, "'"); ok {
		value, _, _ = strings.Cut(quoted, "'")
	} else {
		value, _, _ = strings.Cut(value, "/")
	}
	return strings.TrimSpace(value)
}

// Number returns a keyword's value, or else fallback.
func (h Header) Number(key string, fallback float64) float64 {
	v, err := strconv.ParseFloat(strings.Replace(strings.ToUpper(h.Text(key)), "D", "E", 1), 64)
	if err != nil || v-v != 0 {
		return fallback
	}
	return v
}

// With returns the header with a card in the place of the one that has its
// keyword, or else at the end. A card that says the same already stays, with its comment.
func (h Header) With(card string) Header {
	i := h.find(Key(card))
	if i < 0 {
		return append(slices.Clip(h), card)
	}
	h = slices.Clone(h)
	h[i] = h.Kept(card)
	return h
}

// Kept returns the header's own card if it says the same as the given one, and otherwise that.
func (h Header) Kept(card string) string {
	key, other := Key(card), Header{card}
	if h.Has(key) && (h.Text(key) == other.Text(key) || h.Number(key, 0) == other.Number(key, 1)) {
		return h[h.find(key)]
	}
	return card
}

// Without returns the header without the cards that have these keywords.
func (h Header) Without(keys ...string) Header {
	return slices.DeleteFunc(slices.Clone(h), func(card string) bool { return slices.Contains(keys, Key(card)) })
}

// Bytes returns the header as it is stored.
func (h Header) Bytes() []byte {
	text := strings.Join(h, "") + "END"
	return []byte(text + strings.Repeat(" ", int(Padding(int64(len(text))))))
}

// Padding returns how many bytes fill the last block of so many.
func Padding(size int64) int64 { return (blockSize - size%blockSize) % blockSize }
