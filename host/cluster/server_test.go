package cluster_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until ", what)
		}
	}
}

func save(t *testing.T, content []byte) string {
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

// startServer runs a NATS server that wants TLS, a client's certificate and a .creds file.
func startServer(t *testing.T) config.Store {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback
	lender.Close()
	pair := lender.TLS.Certificates[0]
	certificate := save(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
	key := save(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))}))

	operator, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	ours, system := jwt.NewAccountClaims(must(account.PublicKey())), jwt.NewAccountClaims(must(must(nkeys.CreateAccount()).PublicKey()))
	ours.Limits.DiskStorage, ours.Limits.MemoryStorage = jwt.NoLimit, jwt.NoLimit
	accounts := &server.MemAccResolver{}
	for _, claims := range []*jwt.AccountClaims{ours, system} {
		_ = accounts.Store(claims.Subject, must(claims.Encode(operator))) // cannot fail in memory
	}
	credentials := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))

	nats := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(), MaxPayload: store.MaxValueBytes,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}, TLSTimeout: 30,
		TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: accounts, SystemAccount: system.Subject,
	}))
	nats.Start()
	t.Cleanup(func() {
		nats.Shutdown()
		nats.WaitForShutdown()
	})
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return config.Store{URL: nats.ClientURL(), Credentials: save(t, credentials), CA: certificate, Cert: certificate, Key: key}
}

func openStore(t *testing.T, cfg config.Store) *store.Store {
	s := must(store.Open(t.Context(), &store.Dir{Path: t.TempDir()}, cfg.URL, store.Access(cfg)...))
	t.Cleanup(s.Close)
	return s
}
