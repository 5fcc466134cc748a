package benchmarks

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/natprior/natprior/prior"
)

// A Ranking orders models by a score. Only those in one table are comparable.
type Ranking struct {
	Images int     `json:"images,omitzero"`
	Tables []Table `json:"tables"`
	// LeftOut names each model that could not be ranked, with the cause.
	LeftOut []string `json:"left_out,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// A Table holds models that were scored on the same data, the best first.
type Table struct {
	Title string `json:"title"`
	Unit  string `json:"unit"`
	// Reference is the model that gains are measured from, if there is one.
	Reference string   `json:"reference,omitzero"`
	Rows      []Row    `json:"rows"`
	Notes     []string `json:"notes,omitempty"`
}

// A Row is one model's result. Baselines have their names in parentheses.
type Row struct {
	Model string     `json:"model"`
	Kind  prior.Kind `json:"kind"`
	Score float64    `json:"score"` // higher is better
	Gain  float64    `json:"gain"`  // the score less the reference's
	// Overlap counts the images that the model learned from, which flatter it.
	Overlap int `json:"overlap"`

	learnedFrom []string
}

// rank sorts the rows and sets their gains.
func (t *Table) rank() {
	slices.SortStableFunc(t.Rows, func(a, b Row) int { return cmp.Compare(b.Score, a.Score) })
	reference := slices.IndexFunc(t.Rows, func(r Row) bool { return r.Model == t.Reference })
	if reference < 0 {
		t.Reference = ""
		return
	}
	for i := range t.Rows {
		t.Rows[i].Gain = t.Rows[i].Score - t.Rows[reference].Score
	}
}

// Rank orders the models that the report was made with by PSNR, at each noise
// level, with their gains over the one named reference.
func (r *DenoiseReport) Rank(models []Model, reference string) *Ranking {
	ranking := &Ranking{Images: len(r.Images)}
	for means := range slices.Chunk(r.Means, 1+len(models)) {
		table := Table{Title: fmt.Sprintf("PSNR after removing white noise of sigma %g", means[0].Sigma),
			Unit: "dB", Reference: reference}
		if r.Pairs {
			table.Title = "PSNR after removing real noise"
		}
		for i, mean := range means[1:] {
			table.Rows = append(table.Rows, Row{
				Model: mean.Model, Kind: models[i].Model.Kind, Score: mean.PSNR, Overlap: mean.Overlap,
			})
		}
		table.rank()
		ranking.Tables = append(ranking.Tables, table)
	}
	return ranking
}

// WriteText writes the tables and their notes.
func (r *Ranking) WriteText(w io.Writer) error {
	var text bytes.Buffer
	if r.Images > 0 {
		fmt.Fprintf(&text, "images: %d\n\n", r.Images)
	}
	for _, t := range r.Tables {
		fmt.Fprintf(&text, "%s; higher is better\n", t.Title)
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		fmt.Fprint(table, "model\tkind\t", t.Unit)
		if t.Reference != "" {
			fmt.Fprint(table, "\tagainst ", t.Reference)
		}
		for _, row := range t.Rows {
			fmt.Fprintf(table, "\n%s\t%s\t%.3f", row.Model, row.Kind, row.Score)
			if t.Reference != "" {
				fmt.Fprintf(table, "\t%+.3f", row.Gain)
			}
			if row.Overlap > 0 {
				fmt.Fprintf(table, "  (trained on %d of these images)", row.Overlap)
			}
		}
		if err := table.Flush(); err != nil {
			return err
		}
		for _, note := range t.Notes {
			fmt.Fprint(&text, "\n", note)
		}
		text.WriteString("\n\n")
	}
	for _, note := range r.Notes {
		fmt.Fprintln(&text, note)
	}
	_, err := fmt.Fprintf(w, "%s\n", bytes.TrimSpace(text.Bytes()))
	return err
}
