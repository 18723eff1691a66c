# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# Completion for dpdk-nicdiag. Subcommands and options are read from the tool's --help.
# Where nothing is offered, bash completes file names.

_dpdk_nicdiag() {
	local tool=${1/#\~/$HOME} current=$2 previous=$3 chosen='' words

	case $COMP_CWORD:$previous:$current in
	1:*)
		words="--help --version $("$tool" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p')"
		;;
	*:--kind:*)
		words="diagnosis qp_error flushes recovery event health fw gap tracer counter notice"
		words+=" reading"
		chosen=${current%"${current##*,}"}
		;;
	*:--level:*) words="error warning notice info debug" ;;
	*:--reference:*) words="diagnoses statements errors counters" ;;
	*:--dev:* | *:--device:*) words="model $(command ls /sys/class/infiniband 2>/dev/null)" ;;
	*:*:-*)
		words="--help $("$tool" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -nE '/^  --help/d; s/^  (-[^h], )?(--[a-z-]+).*/\2/p')"
		;;
	*) return ;;
	esac
	mapfile -t COMPREPLY < <(compgen -P "$chosen" -W "$words" -- "${current#"$chosen"}")
}

complete -o default -F _dpdk_nicdiag dpdk-nicdiag
