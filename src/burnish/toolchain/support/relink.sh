#!/bin/sh
# Links as asked, and then again with the code moved by each of $BURNISH_PADDING bytes, into the folders
# $BURNISH_PLACED/BYTES. Any edit to the sources moves code like that. place.sh sets the variables.
#
# Under LTO a link generates all the code, which is most of a build. Only the first link here does.
kept=$BURNISH_STAND_INS

# GCC's linker plug-in calls this for the names of the objects, and deletes them when it has linked.
generate() {
  if [ ! -f "$kept/generated" ]; then
    "$BURNISH_GENERATOR" "$@" >"$kept/names" || exit
    count=0
    while IFS= read -r object; do
      count=$((count + 1))
      cp "$object" "$kept/code-$count" && echo "$kept/code-$count"
    done <"$kept/names" >"$kept/generated"
    exec cat "$kept/names"
  fi
  while IFS= read -r object; do cp "$object" "$object.o" && echo "$object.o"; done <"$kept/generated"
}

holds_bitcode() {
  case $1 in *.o | *.lo | *.obj) ;; *) return 1 ;; esac
  [ "$(head -c 2 "$1" 2>/dev/null)" = BC ] || grep -qsF .llvm.lto "$1"
}

link_moved() {
  # These would take the place of what the real link wrote.
  case $* in *-Map*) set -- "$@" -Map=/dev/null ;; esac
  case $* in *-dependency-file*) set -- "$@" --dependency-file=/dev/null ;; esac
  for bytes in $BURNISH_PADDING; do
    mkdir -p "$BURNISH_PLACED/$bytes"
    # -u keeps the padding where unused code is dropped, and -S leaves out debug information.
    "$BURNISH_LINKER" -u burnish_padding "$kept/$bytes.o" "$@" -S \
      -o "$BURNISH_PLACED/$bytes/$BURNISH_PRODUCT" >/dev/null 2>&1 || return
  done
}

# LLVM's plug-in has left its one object, which takes the place of the first that held bitcode.
link_moved_from_llvm() {
  code=$kept/code.o
  for word; do
    shift
    if holds_bitcode "$word"; then
      set -- "$@" ${code:+"$code"}
      code=
    else
      set -- "$@" "$word"
    fi
  done
  [ -z "$code" ] && link_moved "$@"
}

case ${0##*/}:$BURNISH_GENERATOR:$* in
  lto-wrapper:*) generate "$@" ;;
  *::*-plugin-opt=*)
    "$BURNISH_LINKER" "$@" -plugin-opt=obj-path="$kept/code.o" || exit
    link_moved_from_llvm "$@" || link_moved "$@"
    ;;
  *)
    "$BURNISH_LINKER" "$@" || exit
    link_moved "$@"
    ;;
esac
exit 0
