project('app', 'c', default_options: ['buildtype=plain'])

generate = executable('generate', 'src/generate.c')
table = custom_target('table', output: 'table.h', command: [generate, '@OUTPUT@'])

careful = static_library('careful', 'src/careful.c', c_args: '-Os')
wraps = static_library('wraps', 'src/wraps.c', c_args: '-fwrapv')
parts = shared_library('parts', 'src/hot.c', 'src/cold1.c', 'src/cold2.c', 'src/cold3.c')
executable('app', 'src/main.c', 'src/cold4.c', 'src/cold5.c', table, link_with: [parts, careful, wraps])
