# Read by compiler.sh before a link. It has relink.sh stand in for the linker, if the link makes one of
# $BURNISH_PRODUCTS, and for the tool with which GCC generates code under LTO.
is_among "$BURNISH_PRODUCTS" "$output" || return 0
stand_ins=$(mktemp -d "$BURNISH_PLACED/link-XXXXXX") && linker=ld || exit
for word; do case $word in -fuse-ld=*) linker=ld.${word#*=} ;; esac; done
case $linker in */*) return 0 ;; esac

for bytes in $BURNISH_PADDING; do
  # Linkers put .text.unlikely before all other code.
  printf '%s\n' '.section .text.unlikely,"ax"' '.globl burnish_padding' '.hidden burnish_padding' \
    "burnish_padding: .skip $bytes" '.section .note.GNU-stack,""' |
    eval "$chosen" '$machine -w -x assembler -c - -o "$stand_ins/$bytes.o"' || return 0
done
BURNISH_LINKER=$(eval "$chosen" '"$@" -print-prog-name=$linker') || return 0
[ "$family" != gcc ] || BURNISH_GENERATOR=$(eval "$chosen" '"$@" -print-prog-name=lto-wrapper')
export BURNISH_LINKER BURNISH_GENERATOR BURNISH_STAND_INS="$stand_ins" BURNISH_PRODUCT="${output##*/}"
for tool in "$linker" ${BURNISH_GENERATOR:+lto-wrapper}; do
  cp "${BURNISH_BEFORE_LINK%/*}/relink.sh" "$stand_ins/$tool" && chmod +x "$stand_ins/$tool"
done
set -- -B"$stand_ins/" "$@"
