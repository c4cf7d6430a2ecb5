package oldkeys

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/openclawd/openclawd/host/config/internal/textfile"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

// Fixed is what [Fix] did.
type Fixed struct {
	Changes []Change // in the order of the file; empty if it had no old key and was left alone
	Backup  string   // the file that holds the text as it was
}

// Fix rewrites the old keys of a config file. It replaces the file atomically, after making a backup.
func Fix(file string) (Fixed, error) {
	source, err := textfile.Read(file, tomldoc.MaxBytes)
	if err != nil {
		return Fixed{}, fmt.Errorf("%s: cannot be read: %w", file, err)
	}
	rewritten, changes, err := Rewrite(source)
	if err != nil {
		return Fixed{}, fmt.Errorf("%s: %w", file, err)
	}
	if len(changes) == 0 {
		return Fixed{}, nil
	}
	// A link stays a link.
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		return Fixed{}, err
	}
	backup, err := backUp(target, source)
	if err != nil {
		return Fixed{}, fmt.Errorf("cannot back up %s: %w", file, err)
	}
	if err := replace(target, rewritten); err != nil {
		return Fixed{}, errors.Join(fmt.Errorf("cannot replace %s: %w", file, err), os.Remove(backup))
	}
	return Fixed{Changes: changes, Backup: backup}, nil
}

// backUp writes a private copy, as a config may hold secrets, and never over an earlier one.
func backUp(file string, content []byte) (string, error) {
	name := file + ".bak"
	for n := 2; ; n++ {
		backup, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			name = fmt.Sprintf("%s.bak.%d", file, n)
			continue
		}
		if err != nil {
			return "", err
		}
		_, err = backup.Write(content)
		return name, errors.Join(err, backup.Sync(), backup.Close())
	}
}

// Rewrite returns a config's text with new keys for the old. Comments and all other lines stay as
// they are. It fails rather than return a text that decodes to anything but what [Migrate] gives.
func Rewrite(source []byte) ([]byte, []Change, error) {
	doc, err := tomldoc.Parse(source)
	if err != nil {
		return nil, nil, fmt.Errorf("not valid TOML: %w", err)
	}
	changes := Migrate(doc.Values)
	if len(changes) == 0 {
		return source, nil, nil
	}
	for i := range changes {
		changes[i].Line = doc.Line(changes[i].Key)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return a.Line - b.Line })

	text := planEdits(doc, changes).render()
	if bytes.HasPrefix(source, []byte(tomldoc.BOM)) {
		text = tomldoc.BOM + text
	}
	result, err := tomldoc.Parse([]byte(text))
	if err != nil || tomldoc.Format(result.Values) != tomldoc.Format(doc.Values) {
		return nil, nil, errors.New(`the old keys are laid out in a way that cannot be rewritten safely; "openclawd doctor" lists the edits`)
	}
	return []byte(text), changes, nil
}
