package external

import "testing"

func TestInstallCommandSuitsTheSystem(t *testing.T) {
	p := Packages{Debian: "d", Fedora: "f", Arch: "a", Homebrew: "h", Conda: "c"}
	for system, want := range map[[2]string]string{
		{"linux", "NAME=\"Linux Mint\"\nID=linuxmint\nID_LIKE=\"ubuntu debian\"\n"}: "sudo apt install d",
		{"linux", "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n"}:                 "sudo dnf install f",
		{"linux", "BUILD_ID=debian\nID=arch\n"}:                                     "sudo pacman -S a",
		{"darwin", ""}:                                                              "brew install h",
		{"windows", ""}:                                                             "conda install -c conda-forge c",
	} {
		if got := p.installOn(system[0], system[1]); got != want {
			t.Errorf("%q gives %q", system, got)
		}
	}
}
