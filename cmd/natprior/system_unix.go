//go:build unix

package main

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// narrowUmask takes permissions from all files that the process makes.
func narrowUmask(denied fs.FileMode) { unix.Umask(unix.Umask(0o077) | int(denied)) }

// arrivalTime returns when a file was last written or given its name. Unlike the
// time of modification, copying does not carry it over. It is zero on an error.
func arrivalTime(path string) time.Time {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}
