package codec

import (
	"context"
	"encoding/binary"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/natprior/natprior/codec/internal/lossless"
	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// exactLattices returns all of m in the order of coding. Green goes first, as it predicts red and blue best.
func exactLattices(m *raster.Image) []lattice {
	order := make([]int, m.Samples())
	for i := range order {
		order[i] = i
	}
	if m.RGB() {
		order[0], order[1] = 1, 0
	}
	return latticesOf(m, order...)
}

func encodeExactly(
	ctx context.Context, model *lossless.Model, m *raster.Image, report prior.ProgressFunc,
) ([]byte, error) {
	return encodeLattices(ctx, model, m, exactLattices(m), report)
}

func decodeExactly(ctx context.Context, model *lossless.Model, m *raster.Image, data []byte) error {
	return decodeLattices(ctx, model, m, exactLattices(m), data)
}

func encodeLattices(
	ctx context.Context, model *lossless.Model, m *raster.Image, all []lattice, report prior.ProgressFunc,
) ([]byte, error) {
	if err := ram.Check(float64(2 * len(all) * all[0].size.X * all[0].size.Y)); err != nil {
		return nil, err
	}
	planes, data := split(m, all)
	coded, err := lossless.Encode(ctx, model, planes, report)
	return append(data, coded...), err
}

// split returns a plane of symbols for each lattice. Samples of more than 16 bits also need data: for each lattice,
// how its keys are made of symbols.
func split(m *raster.Image, all []lattice) (planes lossless.Planes, data []byte) {
	planes, k := lossless.NewPlanes(all[0].size, len(all)), keysOf(m)
	for i, l := range all {
		symbols := planes.Symbols[i]
		if m.Depth().Bits() > 16 {
			data = wire.AppendSection(data, pack(splitWide(k, l, symbols)))
		} else {
			l.eachRow(k, false, func(row []uint64, start int) {
				for x, key := range row {
					symbols[start+x] = uint16(key)
				}
			})
		}
	}
	return planes, data
}

// splitWide returns the number of distinct keys and the steps between them, if they are few enough for the symbols to
// be their ranks. Otherwise it returns a zero, the least key and a shift. A symbol is then the high bits of a key
// less the least, and the low bits follow, one byte of all keys after another.
func splitWide(k keys, l lattice, symbols []uint16) (data []byte) {
	const leastUses = 4
	ranks, most := map[uint64]uint16{}, min(1<<16, len(symbols)/leastUses+1)
	least, greatest := uint64(math.MaxUint64), uint64(0)
	l.eachRow(k, false, func(row []uint64, _ int) {
		least, greatest = min(least, slices.Min(row)), max(greatest, slices.Max(row))
		for x := 0; x < len(row) && len(ranks) <= most; x++ {
			ranks[row[x]] = 0
		}
	})
	shift := max(bits.Len64(greatest-least)-16, 0)
	if shift > 0 && len(ranks) <= most {
		data, least = wire.AppendNumbers(nil, len(ranks)), 0
		for rank, key := range slices.Sorted(maps.Keys(ranks)) {
			data, least, ranks[key] = binary.AppendUvarint(data, key-least), key, uint16(rank)
		}
		l.eachRow(k, false, func(row []uint64, start int) {
			for x, key := range row {
				symbols[start+x] = ranks[key]
			}
		})
		return data
	}
	low := make([]byte, (shift+7)/8*len(symbols))
	l.eachRow(k, false, func(row []uint64, start int) {
		for x, key := range row {
			symbols[start+x] = uint16((key - least) >> shift)
			for at, rest := start+x, (key-least)&(1<<shift-1); at < len(low); at, rest = at+len(symbols), rest>>8 {
				low[at] = byte(rest)
			}
		}
	})
	return append(wire.AppendNumbers(binary.AppendUvarint([]byte{0}, least), shift), low...)
}

func joinWide(k keys, l lattice, symbols []uint16, packed []byte) error {
	data, err := unpack(packed, binary.MaxVarintLen64*(len(symbols)+3), "its samples")
	if err != nil {
		return err
	}
	from := &wire.Parser{Data: data}
	if count := from.Number(0, min(1<<16, len(data))); count > 0 {
		values, key := make([]uint64, count), uint64(0)
		for i := range values {
			key += from.Wide()
			values[i] = key
		}
		l.eachRow(k, true, func(row []uint64, start int) {
			for x := range row {
				row[x] = values[min(int(symbols[start+x]), count-1)]
			}
		})
		return from.Finish("its samples")
	}
	least, shift := from.Wide(), from.Number(0, 48)
	low := from.Take((shift + 7) / 8 * len(symbols))
	l.eachRow(k, true, func(row []uint64, start int) {
		for x := range row {
			row[x] = least + uint64(symbols[start+x])<<shift
			for at, place := start+x, 0; at < len(low); at, place = at+len(symbols), place+8 {
				row[x] += uint64(low[at]) << place
			}
		}
	})
	return from.Finish("its samples")
}

func decodeLattices(ctx context.Context, model *lossless.Model, m *raster.Image, all []lattice, data []byte) error {
	from, wide := &wire.Parser{Data: data}, make([][]byte, len(all))
	for i := 0; i < len(all) && m.Depth().Bits() > 16; i++ {
		wide[i] = from.Section()
	}
	planes, k := lossless.NewPlanes(all[0].size, len(all)), keysOf(m)
	if err := lossless.Decode(ctx, model, planes, from.Data); err != nil {
		return err
	}
	for i, l := range all {
		symbols := planes.Symbols[i]
		if m.Depth().Bits() > 16 {
			if err := joinWide(k, l, symbols, wide[i]); err != nil {
				return err
			}
			continue
		}
		l.eachRow(k, true, func(row []uint64, start int) {
			for x := range row {
				row[x] = uint64(symbols[start+x])
			}
		})
	}
	return nil
}
