# Stands between a build and its compiler, and adds the tuned flags.
#
# Usage: sh compiler.sh COMPILER gcc|clang|other ARGUMENT...
# It is steered by these variables, of which the first six hold shell words:
#   BURNISH_CC, BURNISH_CXX  a compiler to use in place of the build's own
#   BURNISH_ALWAYS           flags for every compile and link, tuned or not
#   BURNISH_FLAGS            the tuned flags
#   BURNISH_LINK             further flags for links
#   BURNISH_LIBS             the end of the link that makes the file called BURNISH_PROGRAM
#   BURNISH_LEVEL            the -O level that takes the place of BURNISH_OWN_LEVEL. A file that is
#                            compiled at another level was given it for a reason, and keeps it.
#   BURNISH_ONLY             if set, the names of the only sources to tune, each between slashes
#   BURNISH_OTHERS           likewise: other programs, such as generators, and their own sources
#   BURNISH_FAMILY           other compilers than this are left alone
#   BURNISH_FLUSH            C source to link in, which saves the profile however a process ends
#   BURNISH_WORK             a folder for notes of what was made, and of whether a profile was found
#   BURNISH_BEFORE_LINK      a script to read before each link of the final build
#   BURNISH_THROUGH          a script that runs the compiles which are not tuned

compiler=$1 family=$2
shift 2
BURNISH_WRAPPER= # What the compiler starts must not come back here.
set -f
[ "$family" != other ] || exec "$compiler" "$@"

case ${compiler##*/} in *++*) chosen=$BURNISH_CXX ;; *) chosen=$BURNISH_CC ;; esac
[ -z "$chosen" ] || family=$BURNISH_FAMILY
[ -n "$chosen" ] || chosen='"$compiler"'

is_among() { case $1 in */"${2##*/}"/*) ;; *) return 1 ;; esac; }

links=yes is_whole_link=yes makes_code=yes has_source= has_code= has_object= is_wanted=
level=-O0 output= before= machine= protection= no_vectors= language=none
look_at_source() {
  has_source=yes has_code=${has_code}yes source=${1##*/}
  is_among "$BURNISH_OTHERS" "$1" || ! is_among "${BURNISH_ONLY-/${1##*/}/}" "$1" || is_wanted=yes
}
look_at() {
  for word; do
    case $before in
      -o) output=$word ;;
      -x) language=$word ;;
      -MF | -MT | -MQ | -include | -include-pch | -imacros | -Xlinker | -Xclang | -mllvm) ;;
      *) case $word in
        @*) look_at $(cat -- "${word#@}" 2>/dev/null) ;;
        -c) links= ;;
        -r) is_whole_link= ;;
        # libtool links C++ libraries so, and then names the C library itself.
        -nostdlib | -nodefaultlibs) case " $* " in *" -lc "*) ;; *) is_whole_link= ;; esac ;;
        -E | -S | -M | -MM | -fsyntax-only | -\#\#\# | --version | -print-*) makes_code= ;;
        -O) level=-O1 ;;
        -O*) level=$word ;;
        -o?*) output=${word#-o} ;;
        -m32 | -mx32 | --target=* | --sysroot=*) machine="$machine $word" ;;
        -fcf-protection* | -mbranch-protection=*) protection="$protection $word" ;;
        -fno-vectorize | -fno-slp-vectorize) no_vectors="$no_vectors $word" ;;
        -x?*) language=${word#-x} ;;
        -Wl,*.a | -Wl,*.a,* | -l?*) has_object=yes ;;
        -?*) ;;
        # A precompiled header must have the flags of the files that use it.
        *.h | *.hh | *.hpp | *.hxx) has_source=yes is_wanted=yes ;;
        *.[cCisS] | *.c[cp] | *.cpp | *.cxx | *.c++ | *.CPP | *.ii | *.cppm | *.ixx) look_at_source "$word" ;;
        # Any other file is a source if -x says so, and else goes to the linker.
        *) [ -f "$word" ] || [ "$word" = - ] && case $language in
          c | c++) look_at_source "$word" ;;
          *) has_object=yes ;;
        esac ;;
      esac ;;
    esac
    before=$word
  done
}
look_at "$@"
[ -n "$has_code$has_object" ] || links=
[ -n "$links$output" ] || [ "$has_code" != yes ] || output=${source%.*}.o

# A build system's questions to the compiler must get the answers that they always get.
case "$PWD/ $*" in
  *[\ /]conftest.* | *CMakeScratch* | *CMakeTmp* | *CompilerId* | *meson-private*) makes_code= ;;
esac
if [ -z "$makes_code" ] || [ -z "$has_source$has_object" ] || [ "$family" != "${BURNISH_FAMILY-$family}" ]; then
  eval "exec $chosen \"\$@\""
fi

eval "look_at $BURNISH_ALWAYS; set -- \"\$@\" $BURNISH_ALWAYS"
if [ -n "$links" ] && [ -z "$is_wanted" ] && is_among "$BURNISH_OTHERS" "$output"; then
  # It is not tuned, but may link objects that are.
  is_whole_link=
  eval "for flag in $BURNISH_FLAGS; do"'
    case $flag in -flto* | -ffat-lto* | -fuse-ld* | -fprofile-generate*) set -- "$@" "$flag" ;; esac
  done'
elif [ -n "$is_wanted$links" ]; then
  # Clang lets a later level switch vectors back on.
  [ -n "$has_source" ] && [ "$level" != "$BURNISH_OWN_LEVEL" ] || set -- "$@" $BURNISH_LEVEL $no_vectors
  eval "set -- \"\$@\" $BURNISH_FLAGS"
fi
if [ -n "$links" ] && [ -n "$is_whole_link" ]; then
  eval "set -- \"\$@\" $BURNISH_LINK"
  if [ -n "$BURNISH_FLUSH" ]; then
    flush=${TMPDIR:-/tmp}/burnish-flush-$$.o
    eval "$chosen" '$machine -w -fPIC -x c -c "$BURNISH_FLUSH" -o "$flush"' || exit
    set -- -Xlinker "$flush" -Wl,--wrap=_exit,--wrap=_Exit,--wrap=quick_exit,--wrap=raise "$@"
  fi
  if [ "${output##*/}" = "$BURNISH_PROGRAM" ]; then
    case $BURNISH_LIBS in *-l:burnish-heap.o*)
      heap=${0%/*}/heap.c && [ -f "$heap" ] || heap=$heap.txt
      made=$(mktemp -d "${BURNISH_WORK:-${TMPDIR:-/tmp}}/heap-XXXXXX") && set -- "$@" -L"$made"
      eval "$chosen" '$machine -w -O2 -fPIC $protection -x c -c "$heap" -o "$made/burnish-heap.o"' || exit
      ;;
    esac
    eval "set -- \"\$@\" $BURNISH_LIBS"
  fi
fi
[ -z "$links" ] || [ -z "$BURNISH_BEFORE_LINK" ] || [ -n "$BURNISH_FLUSH" ] || . "$BURNISH_BEFORE_LINK"
eval "set -- $chosen \"\$@\""

if [ -n "$BURNISH_WORK" ]; then
  case $output in '' | - | /dev/*) ;; /*) printf '%s\n' "$output" ;; *) printf '%s\n' "$PWD/$output" ;; esac >>"$BURNISH_WORK/made"
  case $is_wanted:$BURNISH_FLAGS in yes:*-fprofile-use*)
    said=$BURNISH_WORK/said-$$
    LC_ALL=C "$@" 2>"$said"
    status=$?
    [ $status != 0 ] || grep -q 'profile count data file not found' "$said" || : >"$BURNISH_WORK/profile-was-used"
    grep -q 'Wmissing-profile' "$said" && [ $status = 0 ] || cat "$said" >&2
    exit $status
    ;;
  esac
fi
[ -z "$BURNISH_THROUGH" ] || [ -n "$is_wanted$links" ] || exec sh "$BURNISH_THROUGH" "$output" "$@"
exec "$@"
