unsigned cold1(void) { return 1; }
