package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/host/config"
)

func (r *remote) Check(ctx context.Context) error {
	watched, dog := watch(ctx, r.cfg)
	defer dog.stop()
	return r.report(ctx, causeOr(watched, r.check(watched)))
}

func (r *remote) check(ctx context.Context) error {
	if r.models != nil {
		models, err := r.listModels(ctx)
		if err == nil {
			r.warnIfUnlisted(models)
		}
		if !hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed) {
			return err
		}
	}
	// An endpoint that takes only POST shows that it is there by how it turns down a GET.
	resp, err := r.call(ctx, http.MethodGet, r.endpoint, nil)
	switch {
	case err == nil:
		return resp.Body.Close()
	case hasStatus(err, http.StatusMethodNotAllowed, http.StatusBadRequest, http.StatusUnprocessableEntity):
		return nil
	case hasStatus(err, http.StatusNotFound) && r.models == nil:
		r.log.Warn("the server is up, but does not tell whether baseUrl has the right path")
		return nil
	default:
		return err
	}
}

// warnIfUnlisted only warns, because servers also take aliases that they do not list.
func (r *remote) warnIfUnlisted(models []string) {
	if r.cfg.Model != "" && !slices.Contains(models, r.cfg.Model) {
		r.log.Warn("the server does not list this model", "model", r.cfg.Model, "listed", oneLine(strings.Join(models, ", "), 300))
	}
}

func (r *remote) listModels(ctx context.Context) ([]string, error) {
	resp, err := r.call(ctx, http.MethodGet, r.models, nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	list, err := readDocument(resp.Body)
	var models []string
	for _, id := range list.Get("data.#.id").Array() {
		models = append(models, id.Str)
	}
	return models, err
}

// wantsModel reports whether the server turned a request down for lack of a model.
func wantsModel(err error) bool {
	failed, _ := errors.AsType[*callError](err)
	return hasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity) &&
		strings.Contains(strings.ToLower(failed.message), "model")
}

// resolveModel settles on the server's model if it has only one. Picking among several would
// spend the operator's money on a guess.
func (r *remote) resolveModel(ctx context.Context) (*config.Agent, error) {
	models, err := r.listModels(ctx)
	if err != nil {
		return nil, fmt.Errorf("set model: the server needs one, and listing them failed: %w", err)
	}
	if len(models) != 1 {
		return nil, fmt.Errorf("set model: the server needs one, and offers %q", models)
	}
	resolved := *r.cfg
	resolved.Model = models[0]
	r.resolved.Store(&resolved)
	return &resolved, nil
}

func hasStatus(err error, statuses ...int) bool {
	failed, ok := errors.AsType[*callError](err)
	return ok && slices.Contains(statuses, failed.status)
}
