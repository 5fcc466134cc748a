package lossy

import (
	"math/bits"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
)

// The bits of a JPEG block's levels are predicted by logistic regression, which learns as the tile is coded. The log
// odds of a bit are the sum of a term from each of several tables, which see different things.
type jpegOdds struct {
	// nearby sees the lower frequencies next to this one in the block, across this one in the blocks above and to the
	// left, and guided this one in the earlier planes.
	place          [jpegArea][3]oddsRow
	nearby, across [bands][magnitudeBins]oddsRow
	guided         [3][4][bands]oddsRow
	// rest sees how many levels are still to come in the neighbours, and how many have been here.
	rest [magnitudeBins][magnitudeBins]oddsRow
}

// An oddsRow has terms for the flag that says that more levels follow, for a sign, and for each bucket.
type oddsRow [8]term

const moreBit, signBit, firstBucketBit = 0, 1, 2

// A term learns quickly at first. age runs from 0 towards 1.
type term struct{ value, age float32 }

// A term moves by lastRate times the error of a probability, and at first by firstRate more, which fades at the pace of
// ageing.
const firstRate, lastRate, ageing = 0.35, 0.012, 0.04

const bands, magnitudeBins = 4, 12

func binOf(magnitude int) int { return min(rangecoder.BucketOf(magnitude), magnitudeBins-1) }

// An oddsView has the row of each table that suits one coefficient.
type oddsView [5]*oddsRow

func (j *jpegCoder) codeBit(rows *oddsView, which int, bit bool) bool {
	const surest, one = 11, 1 << rangecoder.ProbabilityBits
	logit := rows[0][which].value + rows[1][which].value + rows[2][which].value + rows[3][which].value +
		rows[4][which].value
	p := 1 / (1 + exact.Exp2(exact.Clamp(-logit, -surest, surest)))
	bit = j.coder.Bit(uint32(p*one), bit)
	miss := float32(rangecoder.Count(bit)) - p
	for _, row := range rows {
		t := &row[which]
		youth := 1 - t.age
		t.value += float32(miss * (lastRate + float32(firstRate*youth)))
		t.age += float32(ageing * youth * youth)
	}
	return bit
}

// codeLevels codes all of a block's levels but the first. A flag at the start and after each that is not zero says
// whether there is another such.
func (j *jpegCoder) codeLevels(b, above, left *jpegBlock, guides [maxGuides]*jpegBlock) {
	abs := func(level int16) int { return int(max(level, -level)) }
	signOf := func(level int16) int { return int(min(max(level, -1), 1)) + 1 }
	// nearby has two spare columns and rows.
	const width = jpegSide + 2
	var nearby [width * width]int
	wanted, count, o := b.used, 0, j.odds
	b.used = 1
	for k := 1; k < jpegArea; k++ {
		x, y := int(jpegOrder[k]%jpegSide), int(jpegOrder[k]/jpegSide)
		band, near := min((x+y)/2, bands-1), nearby[y*width+x:]
		rows := oddsView{
			&o.place[k][min(count/4, 2)], &o.nearby[band][binOf(near[0])],
			&o.across[band][binOf(abs(above.levels[k])+abs(left.levels[k]))],
			&o.guided[min(abs(guides[1].levels[k]), 2)][min(abs(guides[0].levels[k]), 3)][band],
			&o.rest[binOf(bits.OnesCount64(above.used>>k)+bits.OnesCount64(left.used>>k))][binOf(count)],
		}
		if b.used>>(k-1) == 1 && !j.codeBit(&rows, moreBit, wanted>>k != 0) {
			return
		}
		magnitude, bucket := abs(b.levels[k]), 0
		for goal := rangecoder.BucketOf(magnitude); bucket < rangecoder.BucketOf(maxJPEGLevel) &&
			j.codeBit(&rows, min(firstBucketBit+bucket, len(oddsRow{})-1), bucket < goal); {
			bucket++
		}
		if bucket == 0 {
			continue
		}
		start, extra := rangecoder.BucketStart(bucket)
		magnitude = start + j.coder.Bits(extra, magnitude-start)
		// A sign is predicted by the neighbours' and the guides' signs at the same frequency.
		edge := min(x, 1) + 2*min(y, 1)
		rows = oddsView{
			&o.place[k][signOf(above.levels[k])], &o.nearby[edge][3*(x%2)+signOf(left.levels[k])],
			&o.across[edge][3*(y%2)+signOf(above.levels[k])],
			&o.guided[signOf(guides[1].levels[k])][signOf(guides[0].levels[k])][0], &o.rest[0][0],
		}
		b.levels[k] = int16(magnitude * (1 - 2*rangecoder.Count(j.codeBit(&rows, signBit, b.levels[k] < 0))))
		b.used, count = b.used|1<<k, count+1
		near[1], near[width] = near[1]+2*magnitude, near[width]+2*magnitude
		near[2], near[width+1], near[2*width] = near[2]+magnitude, near[width+1]+magnitude, near[2*width]+magnitude
		if x > 0 {
			near[width-1] += magnitude
		}
	}
}
