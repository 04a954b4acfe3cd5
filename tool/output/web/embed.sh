#!/bin/sh
# embed.sh PAGE STYLE SCRIPT...: prints the page, with its style and scripts inside it, as C.
# The scripts become one module, so their imports are dropped and their names must not clash.
set -eu

page=$1
style=$2
shift 2

assemble() {
	sed '/<\/head>/,$d' "$page"
	echo '<style>'
	cat "$style"
	echo '</style><script type="module">'
	sed -e '/^import .*;$/d' -e '/^import /,/;$/d' "$@"
	echo '</script>'
	sed -n '/<\/head>/,$p' "$page"
}

echo 'const unsigned char page_text[] = {'
assemble "$@" | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'
echo '0};'
