package main

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

// narrowUmask does nothing: files inherit the permissions of their folder.
func narrowUmask(fs.FileMode) {}

// arrivalTime returns when a file was last written or copied. It is zero on an error.
func arrivalTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	times := info.Sys().(*syscall.Win32FileAttributeData)
	return time.Unix(0, max(times.CreationTime.Nanoseconds(), times.LastWriteTime.Nanoseconds()))
}
