#!/usr/bin/env bash
# Jobs must run the same Burnish as the Snakefile, which says where that is.
set -euo pipefail
site=$("$CONDA_PREFIX/bin/python" -c 'import site; print(site.getsitepackages()[0])')
ln -sfn "$BURNISH_PACKAGE" "$site/burnish"
