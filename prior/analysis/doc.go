// Package analysis shows what a model has learned.
//
// [Describe] sums a model up in words and numbers, and [Pictures] draws its
// features, its filters and its densities.
package analysis
