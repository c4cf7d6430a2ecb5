package media

import (
	"net/url"
	"os"
	"path/filepath"
	"syscall"
)

func openURL(address string, limits Limits) (*File, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host != "" && parsed.Host != "localhost" {
		return nil, refused("the file URL must name a path on this machine")
	}
	return open(filepath.FromSlash(parsed.Path), limits)
}

func open(path string, limits Limits) (*File, error) {
	for _, dir := range limits.Dirs {
		dir, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		if name, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(name) {
			return openInside(dir, name, limits)
		}
	}
	return nil, refused("%s is outside the folders that media may come from", path)
}

// openInside follows no link that leads out of dir.
func openInside(dir, name string, limits Limits) (*File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, refused("%v", err)
	}
	defer root.Close()
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	content, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, refused("%v", err)
	}
	info, err := content.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = refused("%s is not a regular file", name)
	default:
		err = limits.check(info.Size())
	}
	if err != nil {
		content.Close()
		return nil, err
	}
	file := &File{Size: info.Size(), content: content, free: content.Close}
	return file.describe(name, ""), nil
}
