/* Right only with the -fwrapv that the project gives this file. */
unsigned wraps(int n) { return n + 1 < n; }
