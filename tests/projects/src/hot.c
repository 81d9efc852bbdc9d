static unsigned mix(unsigned a, unsigned b) { return (a ^ b) % 1000003; }

unsigned hot(unsigned total) {
    for (unsigned i = 0; i < 4000000; i++) total += mix(i, i >> 3);
    return total;
}
