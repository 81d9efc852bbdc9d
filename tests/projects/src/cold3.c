unsigned cold3(void) { return 3; }
