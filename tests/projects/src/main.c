#include <stdio.h>

#include "table.h"

unsigned hot(unsigned), wraps(int), careful(void);
unsigned cold1(void), cold2(void), cold3(void), cold4(void), cold5(void);

int main(void) {
    printf("%u %u %u %u\n", hot(TABLE_SEED), wraps(2147483647), careful(),
           cold1() + cold2() + cold3() + cold4() + cold5());
    return 0;
}
