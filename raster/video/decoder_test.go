package video

import (
	"bufio"
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzProbeAnswers checks that times rise, whatever ffprobe says of a file.
func FuzzProbeAnswers(f *testing.F) {
	f.Add([]byte(`{"width":4,"height":2,"avg_frame_rate":"30000/1001"}`),
		[]byte("frame|best_effort_timestamp=5|width=4|height=2\nside_data|\nframe|best_effort_timestamp=N/A\n"))
	f.Fuzz(func(t *testing.T, picture, times []byte) {
		d := &decoder{step: 1, times: bufio.NewScanner(bytes.NewReader(times))}
		if json.Unmarshal(picture, &d.about.picture) != nil {
			return
		}
		d.about.frames()
		var last int64
		for i := range 4 {
			time, err := d.nextTime()
			if err != nil {
				return
			}
			if i > 0 && time <= last {
				t.Fatalf("%d follows %d", time, last)
			}
			last = time
		}
	})
}
