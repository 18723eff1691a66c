# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# What the scripts in devtools/ share. Sourcing it moves to the top of the repository.

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." || exit

# Debian's tools come first: another python3 would not see Debian's modules.
PATH=/usr/bin:$PATH:/usr/sbin:/sbin
dpdk_headers=$PWD/build/dpdk-headers

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1) || {
		echo "$output" >&2
		die "failed: $*"
	}
}

# install_packages PACKAGE...: installs those that are missing.
install_packages() {
	local package installed missing=() apt=()

	command -v dpkg-query >/dev/null ||
		die "this script needs Debian; doc/install.md says how to build elsewhere"
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
	for package; do
		grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	if ((EUID != 0)); then
		command -v sudo >/dev/null || die "run this as root first: apt-get install ${missing[*]}"
		apt=(sudo)
	fi
	# The tests start the servers that they need, so no package may start its own now.
	apt+=(env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 apt-get -o DPkg::Lock::Timeout=300)
	say "installing ${missing[*]}"
	# One unreachable third-party repository is no reason to stop.
	"${apt[@]}" -qq update >/dev/null 2>&1 || say "some package lists could not be updated"
	quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# configure DIRECTORY OPTION...: runs meson, unless it has already run there with these options.
configure() {
	local directory=$1 stamp=$1/configured-with options again=()

	options=(-Dwerror=true "-Ddpdk_sdk=$dpdk_headers" "${@:2}")
	if [[ -f $directory/build.ninja ]]; then
		[[ -f $stamp && $(<"$stamp") == "${options[*]}" ]] && return
		again=(--reconfigure)
	fi
	quietly meson setup "${again[@]}" "${options[@]}" "$directory"
	echo "${options[*]}" >"$stamp"
}
