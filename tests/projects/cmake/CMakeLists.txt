cmake_minimum_required(VERSION 3.13)
project(app C)

add_executable(generate src/generate.c)
add_custom_command(OUTPUT table.h COMMAND generate table.h DEPENDS generate)

# Named like a library of the system's, which must not be the one that is measured.
file(GLOB cold src/cold*.c)
add_library(z SHARED src/hot.c src/wraps.c src/careful.c ${cold})
set_target_properties(z PROPERTIES VERSION 1.0.0 SOVERSION 1)
set_source_files_properties(src/wraps.c PROPERTIES COMPILE_OPTIONS -fwrapv)
set_source_files_properties(src/careful.c PROPERTIES COMPILE_OPTIONS -Os)

add_executable(app src/main.c table.h)
target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
target_link_libraries(app z)
