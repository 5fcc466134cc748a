// Package v1 decodes version 1 of the .npi format, which docs/npi-format-1.md specifies.
//
// Such files must open for good, so nothing here may change its results, and the package
// shares no code with the present coder. Everything before the post-filter is integer
// arithmetic on a model's tables.
package v1
