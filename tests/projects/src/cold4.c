unsigned cold4(void) { return 4; }
