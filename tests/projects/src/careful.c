/* The project gives this file a level of its own. */
#ifndef __OPTIMIZE_SIZE__
#error "this file's own level was overridden"
#endif
unsigned careful(void) { return 7; }
