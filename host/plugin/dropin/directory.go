package dropin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/openclawd/openclawd/host/plugin"
)

// approvalsFolder lies beside the plugins, so that none can arrive with its own approval.
const approvalsFolder = ".approved"

const maxApprovalBytes = 64 << 20

// ErrNotApproved marks a plugin that is sound, and needs only the operator's approval.
var ErrNotApproved = errors.New("not approved")

// Directory is the plugins directory.
type Directory struct {
	Path        string
	TrustedKeys []string // minisign public keys
}

// Entry is one plugin in the directory.
type Entry struct {
	Name string // its folder's
	// Package is nil if the folder could not be loaded. It must not be run unless Err is nil.
	Package *plugin.Package
	// Err says why the plugin cannot be used.
	Err error
	// SignedBy is the id of the trusted key whose signature stood in for approval.
	SignedBy string
	// Wider lists what the plugin asks for beyond what was last approved under its name.
	Wider []string
}

// approval records what the operator last agreed to for one plugin.
type approval struct {
	Digest      string      `json:"digest"`
	Permissions Permissions `json:"permissions"`
}

// Scan inspects every folder that is not hidden, in order of name. A missing directory is empty.
func (d Directory) Scan() ([]Entry, error) {
	files, err := os.ReadDir(d.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for _, file := range files {
		info, err := os.Stat(filepath.Join(d.Path, file.Name())) // a folder may be linked in
		if !strings.HasPrefix(file.Name(), ".") && (err != nil || info.IsDir()) {
			entries = append(entries, d.Inspect(file.Name()))
		}
	}
	return entries, nil
}

// Inspect loads one plugin and decides whether it may run. The first time that it accepts a
// signature for a name it records an approval, against which later versions are compared.
func (d Directory) Inspect(name string) Entry {
	entry := Entry{Name: name}
	if entry.Err = checkName(name); entry.Err != nil {
		return entry
	}
	if entry.Package, entry.Err = Load(filepath.Join(d.Path, name)); entry.Err == nil {
		entry.Err = d.admit(&entry)
	}
	return entry
}

func (d Directory) admit(entry *Entry) error {
	p := entry.Package
	if p.Manifest.Name != entry.Name {
		return fmt.Errorf("its manifest calls it %s, so rename its folder to that", p.Manifest.Name)
	}
	last, err := d.lastApproval(entry.Name)
	if err != nil {
		return err
	}
	if last != nil {
		if last.Digest == p.Digest() {
			return nil
		}
		entry.Wider = PermissionsOf(p).Beyond(last.Permissions)
	}
	key, err := signer(filepath.Join(d.Path, entry.Name), p.Summary(), d.TrustedKeys)
	switch {
	case len(entry.Wider) > 0:
		return fmt.Errorf("%w: it asks for wider permissions than the version that was", ErrNotApproved)
	case errors.Is(err, errUnsigned) && last != nil:
		return fmt.Errorf("%w: it has changed since it was", ErrNotApproved)
	case err != nil:
		return fmt.Errorf("%w, and %w", ErrNotApproved, err)
	case last == nil:
		if err := d.Approve(p); err != nil {
			return err
		}
	}
	entry.SignedBy = key
	return nil
}

// Approve records that the operator accepts exactly this package, in place of any earlier version.
func (d Directory) Approve(p *plugin.Package) error {
	record, err := json.MarshalIndent(approval{p.Digest(), PermissionsOf(p)}, "", "  ")
	if err == nil {
		err = replaceFile(d.approvalPath(p.Manifest.Name), append(record, '\n'))
	}
	if err != nil {
		return fmt.Errorf("recording the approval: %w", err)
	}
	return nil
}

// Revoke forgets a plugin's approval, if it has one.
func (d Directory) Revoke(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	return os.RemoveAll(d.approvalPath(name))
}

func (d Directory) lastApproval(name string) (*approval, error) {
	path := d.approvalPath(name)
	record, err := read(filepath.Dir(path), filepath.Base(path), maxApprovalBytes)
	if record == nil {
		return nil, err
	}
	var last approval
	if err := json.Unmarshal(record, &last); err != nil {
		return nil, fmt.Errorf("%w: its record %s is damaged: %w", ErrNotApproved, path, err)
	}
	return &last, nil
}

func (d Directory) approvalPath(name string) string {
	return filepath.Join(d.Path, approvalsFolder, name+".json")
}

func checkName(name string) error {
	if name != filepath.Base(name) || !filepath.IsLocal(name) {
		return fmt.Errorf("%q is not a plugin's name", name)
	}
	return nil
}

// replaceFile never leaves half a file for a watching daemon to read. The daemon may be another user.
func replaceFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
