# shellcheck shell=sh disable=SC2034
# What scripts/release, scripts/wheel and scripts/npm share. They run in the repository's root.

command -v go >/dev/null || { echo "Building the packages needs Go: https://go.dev/dl/" >&2; exit 1; }

version=$(packaging/version)
# PLATFORMS is a list of OS/ARCH, or "all". The default is this machine's.
platforms=${PLATFORMS:-$(go env GOOS)/$(go env GOARCH)}
[ "$platforms" != all ] || platforms="linux/amd64 linux/arm64 darwin/amd64 darwin/arm64"
# The one platform on which the engine has been run, and for which its checksum is pinned.
engine_platform=linux/amd64

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p dist

# engine_library prints the path of the pinned library, which it fetches once.
engine_library() { go run ./internal/store/engine/fetch -platform "$engine_platform"; }
