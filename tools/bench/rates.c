// Loops that each run at one of the machine's limits, for floors.py. Each returns what it computed, so that it stays.

#include <stddef.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif
// Enough sums to hide the latency of a multiply-add, and few enough to stay in registers.
#define CHAINS 12

typedef float vector __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

static float total(const vector *sums, int count) {
    float sum = 0;
    for (int i = 0; i < count * LANES; i++) sum += sums[i / LANES][i % LANES];
    return sum;
}

// Does `count` multiply-adds, as many at once as the core can.
float independent(size_t count, float factor) {
    vector sums[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++) sums[chain] = (vector){0} + (float)chain;
    for (size_t step = 0; step < count / (CHAINS * LANES); step++)
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++) sums[chain] = sums[chain] * factor + factor;
    return total(sums, CHAINS);
}

// Does `count` multiply-adds, each of which needs the last.
float dependent(size_t count, float factor) {
    float x = 0;
    for (size_t step = 0; step < count; step++) x = x * factor + factor;
    return x;
}

// Reads `count` floats, `times` times over.
float stream(const float *data, size_t count, size_t times) {
    vector sums[8] = {{0}};
    for (; times > 0; times--)
        for (size_t at = 0; at + 8 * LANES <= count; at += 8 * LANES)
#pragma GCC unroll 8
            for (int i = 0; i < 8; i++) sums[i] += *(const vector *)(data + at + i * LANES);
    return total(sums, 8);
}
