package kerneltest

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
)

// checkEncodings compares the comment beside each NEON instruction that the
// generator encodes itself with a disassembler's reading.
func checkEncodings(t *testing.T) {
	objdump, err := exec.LookPath("aarch64-linux-gnu-objdump")
	if err != nil {
		t.Skip("needs GNU binutils for aarch64")
	}
	words := regexp.MustCompile(`WORD \$0x(\w{8}) // (.*)`).FindAllStringSubmatch(string(read(t, "kernel_arm64.s")), -1)
	var code []byte
	for _, word := range words {
		bits, _ := strconv.ParseUint(word[1], 16, 32)
		code = binary.LittleEndian.AppendUint32(code, uint32(bits))
	}
	path := filepath.Join(t.TempDir(), "words")
	if err := os.WriteFile(path, code, 0o666); err != nil {
		t.Fatal(err)
	}
	listing, err := exec.Command(objdump, "-D", "-z", "-b", "binary", "-m", "aarch64", path).Output()
	lines := regexp.MustCompile(`:\t\w{8} \t(\S+)\t(.*)`).FindAllStringSubmatch(string(listing), -1)
	if err != nil || len(lines) != len(words) {
		t.Fatalf("%d instructions from %d words: %v", len(lines), len(words), err)
	}
	for i, line := range lines {
		if got := line[1] + " " + line[2]; got != words[i][2] {
			t.Errorf("%s is %s", words[i][0], got)
		}
	}
}
