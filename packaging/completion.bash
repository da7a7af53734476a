# shellcheck shell=bash
# Completion for perfwrap. It reads verbs, options and choices from --help.

_perfwrap() {
  local program=${1/#\~/$HOME} current=$2 previous=$3 verb=run at=1 verbs help choices
  verbs=$("$program" --help 2>/dev/null | sed -n '/^Usage:/,/^$/s/^  perfwrap \([a-z]\+\).*/\1/p') || return
  if ((COMP_CWORD > 1)) && [[ $'\n'$verbs$'\nrun\nhelp\n' == *$'\n'"${COMP_WORDS[1]}"$'\n'* ]]; then
    verb=${COMP_WORDS[1]} at=2
  fi
  help=$("$program" "$verb" --help | sed -n '/^Options:/,/^$/s/^  \(-[^ ,]*\(, -[^ ]*\)\?\( [^ ]\+\)\?\).*/\1/p')
  # Bash makes three words of --format=json.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $current != = ]] || current=

  # From the first word that is no option, the line is the command's.
  if [[ $verb == run || $verb == sweep ]]; then
    while ((at < COMP_CWORD)) && [[ ${COMP_WORDS[at]} == -* && ${COMP_WORDS[at]} != -- ]]; do
      [[ -z $(_perfwrap_value_of "${COMP_WORDS[at]}" <<<"$help") ]] || ((++at))
      [[ ${COMP_WORDS[at]:-} != = ]] || ((++at))
      ((++at))
    done
    if ((at < COMP_CWORD)); then
      [[ ${COMP_WORDS[at]} != -- ]] || ((++at))
      if declare -F _command_offset >/dev/null; then
        _command_offset "$at"
      elif ((at == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
      fi
      return
    fi
  fi

  choices=$(_perfwrap_value_of "$previous" <<<"$help")
  if [[ $choices == *'|'* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "${choices//|/ }" -- "$current")
  elif [[ $choices == RULE* || ($verb == explain && $current != -*) ]]; then
    mapfile -t COMPREPLY < <(compgen -P "${current%"${current##*,}"}" \
      -W "${choices:+any} $("$program" explain | grep -o '^[a-z-]\+')" -- "${current##*,}")
  elif [[ $choices ]]; then
    COMPREPLY=()
  elif [[ $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "--help $(grep -o -- '--[a-z-]*' <<<"$help")" -- "$current")
  elif [[ $verb == help ]] || ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W "$verbs" -- "$current"
      [[ $verb == help || -z $current ]] || compgen -c -- "$current")
  elif [[ $verb == run || $verb == sweep ]]; then
    mapfile -t COMPREPLY < <(compgen -c -- "$current")
  fi
}

# Prints what stands for the value of the option $1 in the lines on stdin.
_perfwrap_value_of() {
  awk -v name="$1" '{ sub(/,$/, "", $1) } ($1 == name || $2 == name) && name ~ /^-/ && $NF !~ /^-/ { print $NF }'
}

complete -o default -F _perfwrap perfwrap
