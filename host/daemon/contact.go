package daemon

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// The files of the state directory by which a command on this machine reaches the daemon.
const (
	contactFile = "daemon.json"
	tokenFile   = "token"
)

// ErrNotRunning says that no daemon has announced itself in a state directory.
var ErrNotRunning = errors.New("no daemon is running")

// Contact says where a running daemon is.
type Contact struct {
	URL        string `json:"url"`
	ConfigFile string `json:"configFile,omitempty"` // which may hold its token
}

// Find returns the contact of the daemon on a state directory. One that was killed leaves its own behind.
func Find(stateDir string) (contact Contact, err error) {
	data, err := os.ReadFile(filepath.Join(stateDir, contactFile))
	if errors.Is(err, fs.ErrNotExist) {
		return contact, fmt.Errorf("%w on the state directory %s", ErrNotRunning, stateDir)
	}
	if err == nil {
		err = json.Unmarshal(data, &contact)
	}
	return contact, err
}

// announce writes the contact in one step, since a command may be waiting to read it.
func announce(stateDir string, contact Contact) error {
	data, _ := json.Marshal(contact) // cannot fail for strings
	path := filepath.Join(stateDir, contactFile)
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func withdraw(stateDir string) { _ = os.Remove(filepath.Join(stateDir, contactFile)) }

// localURL is how this machine reaches a listener, which may be on every address.
func localURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// StoredToken returns the token that counts while the config has no api.token.
func StoredToken(stateDir string) (string, error) {
	data, err := os.ReadFile(filepath.Join(stateDir, tokenFile))
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), err
}

// ensureToken returns the stored token, and makes one if there is none.
func ensureToken(stateDir string) (string, error) {
	token, err := StoredToken(stateDir)
	if token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token = rand.Text()
	return token, os.WriteFile(filepath.Join(stateDir, tokenFile), []byte(token+"\n"), 0o600)
}
