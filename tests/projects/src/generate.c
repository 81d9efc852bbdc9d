/* Runs during the build, and writes a header. */
#include <stdio.h>
#ifdef __OPTIMIZE__
#error "the generator was tuned"
#endif
int main(int argc, char **argv) { return argc != 2 || fputs("#define TABLE_SEED 5\n", fopen(argv[1], "w")) < 0; }
