unsigned cold5(void) { return 5; }
