// Package conventions has only tests, which hold the source of the whole module
// to the rules in docs/architecture.md.
package conventions
