#!/bin/sh
# Streams a reply into a chat in one long request.
#
#   OPENCLAWD_TOKEN=... sh push.sh telegram 123456
set -eu
url=${OPENCLAWD_URL:-http://127.0.0.1:7878}
api() { curl --silent --show-error --fail-with-body -H "Authorization: Bearer $OPENCLAWD_TOKEN" "$@"; }

# Stands in for a model.
events() {
	for word in 'Hello ' 'from ' '**curl**.'; do
		printf '{"type": "text_delta", "text": "%s"}\n' "$word"
		sleep 1
	done
	echo '{"type": "final"}'
}

started=$(api "$url/v1/turns" -d "{\"channel\": \"$1\", \"chat\": \"$2\"}") || { echo "$started" >&2; exit 1; }
id=$(echo "$started" | cut -d '"' -f 4)

# -T - sends each line as it is written.
events | api -X POST -T - "$url/v1/turns/$id/events"
api "$url/v1/turns/$id"
