package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/plugin/confine"
	"github.com/openclawd/openclawd/host/plugin/process"
	"github.com/openclawd/openclawd/host/plugin/wasm"
)

// Options configures a [Loader].
type Options struct {
	// CacheDir holds machine code that the host runs unchecked, so it is made private to this user.
	CacheDir string
	Logger   *slog.Logger // nil for none
	// AllowUnconfined runs a third party's process where the system cannot confine it.
	AllowUnconfined bool
}

// Loader compiles plugins, sharing one's code among all its accounts.
type Loader struct {
	options    Options
	confinable func() error

	mu          sync.Mutex
	modules     []*sharedModule
	supervisors map[*Supervisor]bool // nil once closed
}

// guest is a running plugin on either runtime. Only CPU is called concurrently with the others.
type guest interface {
	Exchange(batch []byte) (answer []byte, err error)
	CPU() time.Duration
	Close()
}

// code is a package made ready for one runtime.
type code struct {
	runtime string
	// start makes a guest that stops when ctx ends. It reports a death between exchanges to died.
	start  func(ctx context.Context, output io.Writer, died func(error)) (guest, error)
	module *sharedModule // nil for a process
}

type sharedModule struct {
	source []byte
	users  int // guarded by Loader.mu

	compiling sync.Mutex
	compiled  *wasm.Module
}

// NewLoader returns a loader, and creates its cache directory.
func NewLoader(options Options) (*Loader, error) {
	if options.CacheDir == "" {
		return nil, errors.New("the plugin cache needs a directory")
	}
	dir, err := filepath.Abs(options.CacheDir)
	if err == nil {
		err = cmp.Or(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700))
	}
	if err != nil {
		return nil, fmt.Errorf("the plugin cache: %w", err)
	}
	options.CacheDir = dir
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	return &Loader{options: options, confinable: confine.Available, supervisors: map[*Supervisor]bool{}}, nil
}

// Open makes a package ready to serve one account, on the given runtime or, if that is empty, on
// WASM where the package has it. No instance starts until there is work. A nil log is the loader's.
func (l *Loader) Open(ctx context.Context, p *Package, runtime string, account *abi.Account, log *slog.Logger) (*Supervisor, error) {
	code, err := l.prepare(ctx, p, runtime)
	if err != nil {
		return nil, err
	}
	s := newSupervisor(l, p.Manifest.Name, runtime, code, account, cmp.Or(log, l.options.Logger))

	l.mu.Lock()
	closed := l.supervisors == nil
	if !closed {
		l.supervisors[s] = true
	}
	l.mu.Unlock()
	if closed {
		s.Close()
		return nil, ErrClosed
	}
	return s, nil
}

// Preload compiles packages in the background, so that [Loader.Open] has less to wait for. It holds
// their code until done is called, and leaves any failure for Open to find.
func (l *Loader) Preload(ctx context.Context, packages []*Package) (done func()) {
	ctx, cancel := context.WithCancel(ctx)
	var held []*code
	var compiling sync.WaitGroup
	compiling.Go(func() {
		for _, p := range packages {
			if code, err := l.prepare(ctx, p, Wasm); err == nil {
				held = append(held, code)
			}
		}
	})
	return sync.OnceFunc(func() {
		cancel()
		compiling.Wait()
		for _, code := range held {
			l.release(code)
		}
	})
}

// Close closes every supervisor that is still open.
func (l *Loader) Close() {
	l.mu.Lock()
	open := slices.Collect(maps.Keys(l.supervisors))
	l.supervisors = nil
	l.mu.Unlock()
	for _, s := range open {
		s.Close()
	}
}

func (l *Loader) forget(s *Supervisor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.supervisors, s)
}

// prepare returns code that the caller must release.
func (l *Loader) prepare(ctx context.Context, p *Package, runtime string) (*code, error) {
	hasProcess := len(p.Native) > 0 || len(p.Command) > 0
	switch {
	case len(p.Wasm) > 0 && (runtime == Wasm || runtime == ""):
		return l.prepareWasm(ctx, p)
	case hasProcess && (runtime == Process || runtime == ""):
		return l.prepareProcess(p)
	case runtime == "":
		return nil, &Error{p.Manifest.Name, Author, errors.New("it has no code for this system")}
	}
	return nil, &Error{p.Manifest.Name, Operator, fmt.Errorf("it has no code for runtime = %q; leave that key out", runtime)}
}

func (l *Loader) prepareProcess(p *Package) (*code, error) {
	obstacle := l.confinable()
	if obstacle != nil {
		if !p.Bundled && !l.options.AllowUnconfined {
			err := fmt.Errorf("its process cannot be confined: %w; use its WASM build, or set plugins.allowUnconfined", obstacle)
			return nil, &Error{p.Manifest.Name, Operator, err}
		}
		l.options.Logger.Warn("a plugin's process runs unconfined", "plugin", p.Manifest.Name, "reason", obstacle)
	}
	program := process.Program{Executable: p.Native, Command: p.Command, TempDir: l.options.CacheDir, Confined: obstacle == nil}
	start := func(ctx context.Context, output io.Writer, died func(error)) (guest, error) {
		return program.Start(ctx, output, died)
	}
	return &code{runtime: Process, start: start}, nil
}

func (l *Loader) prepareWasm(ctx context.Context, p *Package) (*code, error) {
	module := l.moduleFor(p.Wasm)
	prepared := &code{runtime: Wasm, module: module}
	prepared.start = func(ctx context.Context, output io.Writer, _ func(error)) (guest, error) {
		return module.compiled.Start(ctx, output)
	}
	if err := l.compile(ctx, module, p); err != nil {
		l.release(prepared)
		return nil, cmp.Or[error](ctx.Err(), blame(p.Manifest.Name, err))
	}
	return prepared, nil
}

// moduleFor compares code rather than digests, which is immediate for the accounts of one package.
func (l *Loader) moduleFor(source []byte) *sharedModule {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.modules, func(m *sharedModule) bool { return bytes.Equal(m.source, source) })
	if i < 0 {
		i, l.modules = len(l.modules), append(l.modules, &sharedModule{source: source})
	}
	l.modules[i].users++
	return l.modules[i]
}

func (l *Loader) compile(ctx context.Context, module *sharedModule, p *Package) (err error) {
	module.compiling.Lock()
	defer module.compiling.Unlock()
	if module.compiled == nil {
		began := time.Now()
		module.compiled, err = wasm.Compile(ctx, filepath.Join(l.options.CacheDir, Wasm), p.Wasm, p.Bundled)
		l.options.Logger.Debug("compiled a plugin", "plugin", p.Manifest.Name, "took", time.Since(began), "error", err)
	}
	return err
}

// retain adds a user to code that already has one.
func (l *Loader) retain(c *code) {
	if c.module != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		c.module.users++
	}
}

func (l *Loader) release(c *code) {
	if c.module == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.module.users--; c.module.users > 0 {
		return
	}
	l.modules = slices.DeleteFunc(l.modules, func(m *sharedModule) bool { return m == c.module })
	if c.module.compiled != nil {
		c.module.compiled.Close()
	}
}
