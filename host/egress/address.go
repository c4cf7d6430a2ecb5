package egress

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// parseAddress reads an absolute address, with a websocket's scheme as the one that it is dialled by.
// Its error never quotes the address, which may be a secret.
func parseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.User != nil || address.Fragment != "" {
		return nil, errors.New("not an absolute address without user and fragment")
	}
	switch address.Scheme {
	case "https", "wss":
		address.Scheme = "https"
		address.Host = strings.TrimSuffix(address.Host, ":443")
	case "http", "ws":
		address.Scheme = "http"
		address.Host = strings.TrimSuffix(address.Host, ":80")
	default:
		return nil, errors.New("not an http or websocket address")
	}
	address.Host = strings.ToLower(address.Host)
	return address, nil
}

// origin names the server of a parsed address.
func origin(address *url.URL) string { return address.Scheme + "://" + address.Host }

// onHosts reports whether a parsed address is on one of a manifest's hosts, over TLS and on its port.
func onHosts(hosts []string, address *url.URL) bool {
	return address.Scheme == "https" && slices.ContainsFunc(hosts, func(host string) bool {
		if domain, wildcard := strings.CutPrefix(host, "*"); wildcard {
			return strings.HasSuffix(address.Host, domain)
		}
		return address.Host == host
	})
}

// splitPath decodes a path into its segments. It refuses any that a server might read as a
// different path from the one that the allow list saw.
func splitPath(path string) ([]string, error) {
	if path == "" || path == "/" {
		return nil, nil
	}
	if path[0] != '/' || strings.ContainsAny(path, "?#") {
		return nil, denied("the path %q must start with a slash and hold no query or fragment", path)
	}
	segments := strings.Split(path[1:], "/")
	for i, segment := range segments {
		decoded, err := url.PathUnescape(segment)
		if err != nil || !isPlainSegment(decoded) {
			return nil, denied("the path %q has an empty or dot segment, an encoded slash or a bad escape", path)
		}
		segments[i] = decoded
	}
	return segments, nil
}

func isPlainSegment(segment string) bool {
	// Some servers drop what follows a semicolon, some trim spaces, and some decode twice.
	name, _, _ := strings.Cut(segment, ";")
	if strings.Trim(name, ". ") == "" || strings.ContainsAny(segment, `/\`) || strings.ContainsFunc(segment, unicode.IsControl) {
		return false
	}
	again, err := url.PathUnescape(segment)
	return err != nil || again == segment || isPlainSegment(again)
}

// extend returns an address with more path and query. The path is encoded afresh, so the server
// reads exactly the segments that were checked.
func extend(base *url.URL, segments []string, query string) *url.URL {
	address := *base
	if len(segments) > 0 {
		address.Path = strings.TrimSuffix(base.Path, "/") + "/" + strings.Join(segments, "/")
		address.RawPath = strings.TrimSuffix(base.EscapedPath(), "/")
		for _, segment := range segments {
			address.RawPath += "/" + url.PathEscape(segment)
		}
	}
	if address.RawQuery != "" && query != "" {
		address.RawQuery += "&"
	}
	address.RawQuery += query
	return &address
}
