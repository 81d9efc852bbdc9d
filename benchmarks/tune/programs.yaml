# The benchmark: third-party programs from Debian, each behind a driver, with -O3 as the baseline.
# harness.py adds six projects of the corpus.
# Packages: libstb-dev duktape-dev libqoi-dev nlohmann-json3-dev libtomlplusplus-dev fonts-dejavu-core
subjects:
  stb_image:
    sources: examples/stb_image/main.c
    flags: -O3
    libs: -lm
    run: "{exe} 14 examples/stb_image/discs.jpg examples/stb_image/discs.png"
  stb_truetype:
    sources: benchmarks/tune/programs/truetype.c
    flags: -O3
    libs: -lm
    run: "{exe} /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
  qoi:
    sources: benchmarks/tune/programs/qoi.c
    flags: -O3
  duktape:
    sources: [examples/duktape/main.c, /usr/share/duktape/duktape.c]
    flags: -O3 -I/usr/share/duktape
    libs: -lm
    run: "{exe} examples/duktape/work.js"
  json:
    sources: benchmarks/tune/programs/json.cpp
    flags: -O3 -std=c++17
  toml:
    sources: benchmarks/tune/programs/toml.cpp
    flags: -O3 -std=c++17
