//go:build !linux

package ram

func askForHugePages([]byte) {}
