package query

import (
	"cmp"
	"context"
	"slices"
)

// UnpricedModel is a model whose attempts reported usage that has no price.
type UnpricedModel struct {
	Provider, Model string
	Attempts        uint64
	Input, Output   int64
}

// UnpricedModels lists those of the runs that started in a range, most tokens first.
func (r *Reader) UnpricedModels(ctx context.Context, during Range) ([]UnpricedModel, error) {
	const mostPerBlock = "200"
	models, err := byBlock(ctx, r, during, `SELECT block, provider, name, count(), sum(input) AS inputs, sum(output)
		FROM (SELECT {block}, model_tries.provider AS providers, model_tries.name AS names, model_tries.unpriced AS flags,
				model_tries.input_tokens AS ins, model_tries.output_tokens AS outs
			FROM runs FINAL WHERE is_run AND unpriced_attempts > 0 AND `+inBlocks+`)
		ARRAY JOIN providers AS provider, names AS name, flags AS unpriced, ins AS input, outs AS output
		WHERE unpriced GROUP BY block, provider, name ORDER BY inputs DESC LIMIT `+mostPerBlock+` BY block`,
		nil, func(m *UnpricedModel) []any { return []any{&m.Provider, &m.Model, &m.Attempts, &m.Input, &m.Output} })
	models = addUp(models, func(m *UnpricedModel) [2]string { return [2]string{m.Provider, m.Model} }, func(sum, m *UnpricedModel) {
		sum.Attempts, sum.Input, sum.Output = sum.Attempts+m.Attempts, sum.Input+m.Input, sum.Output+m.Output
	})
	slices.SortFunc(models, func(a, b UnpricedModel) int {
		return cmp.Or(cmp.Compare(b.Input+b.Output, a.Input+a.Output), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Provider, b.Provider))
	})
	return models, err
}
