//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return
	}
	panel = panelAVX2

	affine, combine, product, dot = affineAVX2, combineAVX2, productAVX2, dotAVX2
	relu, wherePositive, clamp, adam = reluAVX2, wherePositiveAVX2, clampAVX2, adamAVX2

	logCosh, bell, ramp, root, logarithm = logCoshAVX2, bellAVX2, rampAVX2, rootAVX2, logarithmAVX2
	logCoshEach, rotate = logCoshEachAVX2, rotateAVX2

	energy, mix, gate = energyAVX2, mixAVX2, gateAVX2
	energyBack, mixBack, gateBack = energyBackAVX2, mixBackAVX2, gateBackAVX2
	wiener, gaussianCost, cuts = wienerAVX2, gaussianCostAVX2, cutsAVX2

	gather, gatherDifference, overlapAdd = gatherAVX2, gatherDifferenceAVX2, overlapAddAVX2
	depthwise, depthwiseTaps = depthwiseAVX2, depthwiseTapsAVX2
	halve, stretch = halveAVX2, stretchAVX2
	distance, cheapest, addProduct = distanceAVX2, cheapestAVX2, addProductAVX2
	steepest, shrink = steepestAVX2, shrinkAVX2

	widen, narrow, splitPixels, joinPixels = widenAVX2, narrowAVX2, splitPixelsAVX2, joinPixelsAVX2
	paethResidual, inverseDCT, forwardDCT = paethResidualAVX2, inverseDCTAVX2, forwardDCTAVX2

	accumulate, addRow, rescale, power = accumulateAVX2, addRowAVX2, rescaleAVX2, powerAVX2
	mulPairs, mulVector, mulBytes = mulPairsAVX2, mulVectorAVX2, mulBytesAVX2
	mulRounded, addShare, toFloats = mulRoundedAVX2, addShareAVX2, toFloatsAVX2
}
