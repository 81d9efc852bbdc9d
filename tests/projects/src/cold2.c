unsigned cold2(void) { return 2; }
