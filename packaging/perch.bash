# Bash completion for perch. The program itself says what belongs at the cursor.
# shellcheck shell=bash

_perch_offer() { # PREFIX: offers the lines on stdin that continue the word after its last comma
	local word=$1 kept=${1%"${1##*,}"} line
	# Bash replaces only what follows the last colon or equals sign.
	local settled=${word%"${word##*[:=]}"}
	while IFS= read -r line; do
		line=$kept$line
		[[ $line == "$word"* ]] && COMPREPLY+=("${line#"$settled"}")
	done
}

_perch() {
	local line=${COMP_LINE:0:COMP_POINT} words answer current
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=("")
	current=${words[-1]}
	mapfile -t answer < <("${words[0]}" --complete "${words[@]:1}" 2>/dev/null)
	COMPREPLY=()
	case ${answer[0]-} in
	words) _perch_offer "$current" < <(printf '%s\n' "${answer[@]:1}" | cut -d: -f1) ;;
	events) _perch_offer "$current" < <("${words[0]}" list --names 2>/dev/null) ;;
	pids) _perch_offer "$current" < <(cd /proc && printf '%s\n' [0-9]*) ;;
	directories) mapfile -t COMPREPLY < <(compgen -d -- "$current") ;;
	command)
		if ((answer[1] + 2 == ${#words[@]})) && [[ $current != */* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$current")
		else
			compopt -o default 2>/dev/null
		fi
		;;
	*) compopt -o default 2>/dev/null ;;
	esac
	return 0
}

complete -F _perch perch
