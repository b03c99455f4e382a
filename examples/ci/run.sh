#!/usr/bin/env bash
# A player's CI: plays a stream over a bad link, and exits 1 unless the player copes. Needs sluice, deno, curl and jq.
set -euo pipefail
cd "$(dirname "$0")"
address="127.0.0.1:${PORT:-4443}"
out="${OUT:-$(mktemp -d)}"
run=(deno run --allow-net --allow-read --allow-env)
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT

# Start a relay that offers the bad link and records each session.
sluice check profiles/tunnel.toml
sluice --listen "$address" --http "$address" --profile-dir profiles --client-profiles tunnel \
  --trace-dir "$out" >"$out/relay.log" 2>&1 &
relay=$!
curl --silent --fail --retry 60 --retry-delay 1 --retry-connrefused --output /dev/null "http://$address/healthz"

# Only the player asks for the profile, so the publisher's link stays good.
"${run[@]}" publisher.ts "https://$address" &
publisher=$!
until curl --silent --fail "http://$address/api/tracks" | grep --quiet video; do
  kill -0 $publisher
  sleep 0.2
done
"${run[@]}" player.ts "https://$address/?profile=tunnel" >"$out/player.json"

# The relay finishes its files as it stops.
kill $publisher $relay
wait $relay
for file in "$out"/*.sqlog; do sluice trace --json "$file"; done |
  jq 'select(.session.profile == "tunnel")' >"$out/link.json"

# A pass counts only if the link really was bad.
jq --null-input --exit-status --compact-output --argjson budget "${MAX_STALL_MS:-3000}" \
  --slurpfile player "$out/player.json" --slurpfile link "$out/link.json" '
  $player[0] + { lost: $link[0].tracks[0].dropped.causes.loss }
  | .pass = ($link[0].complete and .lost > 0 and .frames > 0 and .longestStall <= $budget)
  | ., .pass' || {
  echo "The evidence is in $out" >&2
  exit 1
}
