//go:build !unix

package ram

func granted(int) bool { return true }
