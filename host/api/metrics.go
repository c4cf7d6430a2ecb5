package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
)

// metrics gives a tenant its own series. The default tenant is the operator, who gets them all.
func (s *server) metrics(_ context.Context, t *host.Tenant, _ *none) (*huma.StreamResponse, error) {
	families, err := s.Host.Metrics().Gather()
	if t.Name != config.DefaultName {
		families = ownedBy(t.Name, families)
	}
	return handOver(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
		for _, family := range families {
			_, _ = expfmt.MetricFamilyToText(w, family)
		}
	}), err
}

func ownedBy(tenant string, families []*dto.MetricFamily) []*dto.MetricFamily {
	namesTenant := func(label *dto.LabelPair) bool { return label.GetName() == "tenant" && label.GetValue() == tenant }
	for _, family := range families {
		family.Metric = slices.DeleteFunc(family.Metric, func(m *dto.Metric) bool { return !slices.ContainsFunc(m.Label, namesTenant) })
	}
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool { return len(family.Metric) == 0 })
}
