// Threads race through many functions, at every alignment, with arguments in every register.
#include <pthread.h>

#ifndef UNUSED
#define UNUSED 1
#endif
#ifndef LAST
#define LAST 1
#endif

int unused() { return UNUSED; }

template <int N> double sum(long a, long b, long c, long d, long e, long f, double x, double y) {
    if constexpr (N == 0) return LAST * (a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + x + 2 * y);
    else return sum<N - 1>(a, b, c, d, e, f, x, y) + N % 2;
}

static pthread_barrier_t start;

static void *run(void *) {
    pthread_barrier_wait(&start);
    return (void *)(sum<600>(1, 2, 3, 4, 5, 6, 0.5, 0.25) != 392);
}

int main() {
    pthread_t threads[4];
    pthread_barrier_init(&start, nullptr, 4);
    for (auto &thread : threads) pthread_create(&thread, nullptr, run, nullptr);
    void *is_wrong = nullptr;
    for (auto &thread : threads)
        if (pthread_join(thread, &is_wrong) || is_wrong) return 1;
}
