/* Calls the functions of models.mlir: from linked objects with -DLINKED, and otherwise from bundles. Both must behave
 * the same. */

#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <pthread.h>
#include <time.h>

#include "check.h"

enum { THREADS = 3 };

#ifdef LINKED
#include "dense.h"
#include "divide.h"
#include "endless.h"
#include "loss.h"
#include "tally.h"
#define LOAD(name) load(&name##_object)

static terrace_function *load(const terrace_object *object) {
    terrace_function *function;
    OK(terrace_load_object(object, THREADS, &function));
    return function;
}
#else
#define LOAD(name) load(#name ".terrace")

static terrace_function *load(const char *path) {
    terrace_compiler *compiler;
    terrace_function *function;
    OK(terrace_compiler_new(&compiler));
    OK(terrace_compiler_set_threads(compiler, THREADS));
    OK(terrace_compiler_set_trust_bundles(compiler, 1));
    OK(terrace_compile_file(compiler, path, &function));
    terrace_compiler_free(compiler);
    return function;
}
#endif

static const float X[8] = {1, 4, 9, 16, 25, 36, 49, 64}, Y[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static const uint8_t YES = 1, NO = 0, NEITHER = 2;

static terrace_status divide(terrace_caller *caller, int64_t x_length, int64_t y_length, const uint8_t *allowed) {
    OK(terrace_caller_set_argument(caller, 0, TERRACE_F32, 1, &x_length, X));
    OK(terrace_caller_set_argument(caller, 1, TERRACE_F32, 1, &y_length, Y));
    OK(terrace_caller_set_argument(caller, 2, TERRACE_I1, 0, NULL, allowed));
    return terrace_caller_run(caller);
}

static void signature(const terrace_function *function) {
    const char *name;
    const int64_t *shape;
    size_t arguments, results, rank;
    terrace_element element;
    OK(terrace_function_signature(function, &name, &arguments, &results));
    CHECK(!strcmp(name, "divide") && arguments == 3 && results == 2);
    OK(terrace_function_argument(function, 1, &name, &element, &rank, &shape));
    CHECK(!strcmp(name, "y") && element == TERRACE_F32 && rank == 1 && shape[0] == TERRACE_DYNAMIC);
    OK(terrace_function_size_name(function, 1, 0, &name));
    CHECK(!strcmp(name, "n"));
    OK(terrace_function_result(function, 0, &name, NULL, NULL, NULL));
    CHECK(!strcmp(name, "ratios"));
    OK(terrace_function_result(function, 1, &name, &element, &rank, NULL));
    CHECK(!strcmp(name, "") && element == TERRACE_INDEX && rank == 0);
    CHECK(terrace_element_size(element) == 8 && terrace_element_size(0) == 0 && terrace_element_size(17) == 0);
    CHECK(terrace_element_size(TERRACE_C64) == 8 && terrace_element_size(TERRACE_C128) == 16);

    FAILS(terrace_function_argument(function, 3, NULL, NULL, NULL, NULL), USAGE, "there is no argument 3");
    FAILS(terrace_function_result(function, 2, NULL, NULL, NULL, NULL), USAGE, "there is no result 2");
    FAILS(terrace_function_size_name(function, 0, 1, &name), USAGE, "there is no dimension 1");
}

static void dynamic_results(const terrace_function *function) {
    terrace_caller *caller;
    const int64_t *shape;
    const void *data;
    size_t rank;
    float buffer[4] = {-1, -1, -1, -1};
    int64_t n;
    OK(terrace_caller_new(function, &caller));
    for (n = 0; n < 5; n++) {
        OK(divide(caller, n, n, &YES));
        OK(terrace_caller_result(caller, 0, &rank, &shape, &data));
        CHECK(rank == 1 && shape[0] == n && !memcmp(data, Y, (size_t)n * sizeof *Y));
        CHECK(*(const int64_t *)result(caller, 1) == n);
    }
    n = 4;
    FAILS(terrace_caller_set_argument(caller, 0, TERRACE_F32, 1, &n, data), INPUT, "the next run overwrites");
    FAILS(terrace_caller_run(caller), INPUT, "argument 0 (`x`) is not set");

    OK(terrace_caller_set_result_buffer(caller, 0, buffer, sizeof buffer));
    OK(divide(caller, 3, 3, &YES));
    OK(terrace_caller_result(caller, 0, NULL, &shape, &data));
    CHECK(data == buffer && shape[0] == 3 && buffer[2] == 3 && buffer[3] == -1);
    FAILS(divide(caller, 6, 6, &YES), RUN, "needs 24 bytes, but the buffer for it has 16");
    CHECK(says("models.mlir:"));
    FAILS(terrace_caller_result(caller, 0, NULL, NULL, NULL), USAGE, "there are no results");
    OK(terrace_caller_set_result_buffer(caller, 0, NULL, 0));
    OK(terrace_caller_run(caller));
    CHECK(((const float *)result(caller, 0))[5] == 6);
    terrace_caller_free(caller);
}

static void bad_calls(const terrace_function *function) {
    const int64_t two = 2, negative = -1, huge = INT64_MAX, matrix[] = {2, 1};
    int64_t memory[4] = {0};
    terrace_caller *caller, *none = (terrace_caller *)memory;
    OK(terrace_caller_new(function, &caller));

    FAILS(divide(caller, 2, 2, &NO), RUN, "error: it is \"not\" allowed */\n");
    CHECK(says("models.mlir:6:3"));
    FAILS(divide(caller, 2, 2, &NEITHER), INPUT, "in argument 2 (`allowed`): an i1 holds a byte other than 0 and 1");
    FAILS(divide(caller, 2, 3, &YES), INPUT, "`n` is 2 in dimension 0 of argument 0 (`x`), but 3 in dimension 0");
    FAILS(divide(caller, 5, 5, &YES), INPUT, "the constraint `n != 5` does not hold: `n` is 5 in dimension 0");
    FAILS(divide(caller, 7, 7, &YES), INPUT, "the constraint `max(");
    OK(divide(caller, 6, 6, &YES));

    FAILS(terrace_caller_set_argument(caller, 3, TERRACE_F32, 1, &two, X), USAGE, "there is no argument 3");
    FAILS(terrace_caller_set_argument(caller, 0, -1, 1, &two, X), USAGE, "-1 is not a `terrace_element`");
    FAILS(terrace_caller_set_argument(caller, 0, TERRACE_F32, 1, NULL, X), USAGE, "`shape` is null");
    FAILS(terrace_caller_set_argument(caller, 0, TERRACE_F32, SIZE_MAX, &two, X), USAGE, "cannot have");
    FAILS(terrace_caller_set_argument(caller, 0, TERRACE_F32, 1, &two, NULL), USAGE, "(`x`) is null");
    FAILS(terrace_caller_set_argument(caller, 0, TERRACE_I32, 1, &two, X), INPUT, "but was given tensor<2xi32>");
    FAILS(terrace_caller_set_argument(caller, 0, TERRACE_F32, 2, matrix, X), INPUT, "must be tensor<?xf32>");
    FAILS(terrace_caller_set_argument(caller, 0, TERRACE_F32, 1, &negative, X), INPUT, "a negative size");
    FAILS(terrace_caller_set_argument(caller, 0, TERRACE_F32, 1, &huge, X), INPUT, "too many elements");
    FAILS(terrace_caller_set_argument(caller, 0, TERRACE_F32, 1, &two, (const char *)X + 1), INPUT, "not aligned");

    FAILS(terrace_caller_set_result_buffer(caller, 2, memory, 8), USAGE, "there is no result 2");
    FAILS(terrace_caller_set_result_buffer(caller, 1, NULL, 8), USAGE, "`buffer` for result 1 is null");
    FAILS(terrace_caller_set_result_buffer(caller, 1, memory, SIZE_MAX), USAGE, "larger than any memory");
    FAILS(terrace_caller_set_result_buffer(caller, 1, memory, 7), INPUT, "needs 8 bytes");
    OK(terrace_caller_set_result_buffer(caller, 0, memory, 16));
    OK(terrace_caller_set_result_buffer(caller, 1, memory + 1, 8));
    FAILS(divide(caller, 2, 2, &YES), INPUT, "the buffer for result 1 overlaps result 0 (`ratios`)");
    OK(terrace_caller_set_result_buffer(caller, 1, memory + 2, 8));
    OK(terrace_caller_run(caller));
    OK(terrace_caller_set_argument(caller, 1, TERRACE_F32, 1, &two, memory));
    FAILS(terrace_caller_run(caller), INPUT, "overlaps argument 1 (`y`)");
    terrace_caller_free(caller);

    FAILS(terrace_caller_new(NULL, &none), USAGE, "`function` is null");
    CHECK(none == NULL);
    FAILS(terrace_caller_new(function, NULL), USAGE, "`caller` is null");
    FAILS(terrace_caller_set_argument(NULL, 0, TERRACE_F32, 1, &two, X), USAGE, "`caller` is null");
    FAILS(terrace_caller_set_result_buffer(NULL, 0, NULL, 0), USAGE, "`caller` is null");
    FAILS(terrace_caller_run(NULL), USAGE, "`caller` is null");
    FAILS(terrace_caller_result(NULL, 0, NULL, NULL, NULL), USAGE, "`caller` is null");
    FAILS(terrace_caller_set_cancelled(NULL, 1), USAGE, "`caller` is null");
    FAILS(terrace_function_signature(NULL, NULL, NULL, NULL), USAGE, "`function` is null");
    terrace_caller_free(NULL);
    terrace_function_free(NULL);
}

static void kernels(void) {
    enum { N = 192 };
    const int64_t square[] = {N, N};
    double *a = malloc(N * N * sizeof *a), *b = malloc(N * N * sizeof *b), *powers = malloc(N * N * sizeof *powers);
    terrace_caller *caller = only_caller(LOAD(dense));
    int i, k;
    for (i = 0; i < N * N; i++) a[i] = i % 5 * 0.5;
    /* Its factor is a triangle of ones. */
    for (i = 0; i < N * N; i++) b[i] = 1 + (i / N < i % N ? i / N : i % N);
    OK(terrace_caller_set_argument(caller, 0, TERRACE_F64, 2, square, a));
    OK(terrace_caller_set_argument(caller, 1, TERRACE_F64, 2, square, b));
    OK(terrace_caller_set_result_buffer(caller, 0, powers, N * N * sizeof *powers));
    OK(terrace_caller_run(caller));
    for (i = 0; i < N * N; i += 37) {
        double sum = 0;
        for (k = 0; k < N; k++) sum += a[i / N * N + k] * a[k * N + i % N];
        CHECK(fabs(powers[i] / pow(fmod(sum, 100.1), a[i]) - 1) < 1e-14);
    }
    for (i = 0; i < N * N; i += 37) CHECK(((const double *)result(caller, 1))[i] == (i % N <= i / N));
    terrace_caller_free(caller);
    free(a);
    free(b);
    free(powers);
}

enum { CALLS = 20 };

/* Adds 2 to the total, several times. Gives the last total that it has seen. */
static int32_t tally(const terrace_function *function, int calls) {
    const int64_t many = 300, few = 3, at = 135;
    const int8_t same[] = {1, -2, 3};
    int32_t step[300], total[300];
    terrace_caller *caller;
    int i;
    for (i = 0; i < 300; i++) step[i] = 1;
    OK(terrace_caller_new(function, &caller));
    OK(terrace_caller_set_argument(caller, 0, TERRACE_I32, 1, &many, step));
    OK(terrace_caller_set_argument(caller, 1, TERRACE_I8, 1, &few, same));
    OK(terrace_caller_set_argument(caller, 2, TERRACE_INDEX, 0, NULL, &at));
    OK(terrace_caller_set_result_buffer(caller, 0, total, sizeof total));
    for (i = 0; i < calls; i++) OK(terrace_caller_run(caller));
    CHECK(total[0] == total[299] && step[0] == 1);
    CHECK(!memcmp(result(caller, 1), same, 3) && !memcmp(result(caller, 2), same, 3));
    CHECK(result(caller, 1) != result(caller, 2) && result(caller, 1) != same);
    CHECK(*(const int64_t *)result(caller, 3) == at * at % 97);
    terrace_caller_free(caller);
    return total[0];
}

static void *tally_on_thread(void *function) {
    CHECK(!strcmp(terrace_last_error(), ""));
    tally(function, CALLS);
    FAILS(terrace_caller_run(NULL), USAGE, "`caller` is null");
    return NULL;
}

/* Each buffer in turn is too small, which may show only when the global has been written. */
static void fail_to_tally(terrace_function *function) {
    const int64_t many = 300, few = 3, at = 0;
    int8_t same[3] = {0}, room[1];
    int32_t step[300] = {1};
    terrace_caller *caller;
    size_t position;
    for (position = 1; position <= 2; position++) {
        OK(terrace_caller_new(function, &caller));
        OK(terrace_caller_set_argument(caller, 0, TERRACE_I32, 1, &many, step));
        OK(terrace_caller_set_argument(caller, 1, TERRACE_I8, 1, &few, same));
        OK(terrace_caller_set_argument(caller, 2, TERRACE_INDEX, 0, NULL, &at));
        OK(terrace_caller_set_result_buffer(caller, position, room, sizeof room));
        CHECK(terrace_caller_run(caller) != TERRACE_OK);
        terrace_caller_free(caller);
    }
}

static void globals(void) {
    terrace_function *shared = LOAD(tally), *other = LOAD(tally);
    pthread_t threads[THREADS];
    int i;
    for (i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, tally_on_thread, shared));
    for (i = 0; i < THREADS; i++) CHECK(!pthread_join(threads[i], NULL));
    fail_to_tally(other);
    CHECK(tally(shared, 1) == 7 + 2 * (THREADS * CALLS + 1) && tally(other, 1) == 7 + 2);
    terrace_function_free(shared);
    terrace_function_free(other);
}

static void *cancel_soon(void *caller) {
    const struct timespec pause = {0, 20 * 1000 * 1000};
    nanosleep(&pause, NULL);
    OK(terrace_caller_set_cancelled(caller, 1));
    return NULL;
}

static void cancellation(void) {
    terrace_caller *caller = only_caller(LOAD(endless));
    int64_t start = 0;
    pthread_t thread;
    OK(terrace_caller_set_argument(caller, 0, TERRACE_I64, 0, NULL, &start));
    CHECK(!pthread_create(&thread, NULL, cancel_soon, caller));
    FAILS(terrace_caller_run(caller), CANCELLED, "cancelled");
    CHECK(!pthread_join(thread, NULL));
    start = -3;
    FAILS(terrace_caller_run(caller), CANCELLED, "cancelled");
    OK(terrace_caller_set_cancelled(caller, 0));
    OK(terrace_caller_run(caller));
    CHECK(*(const int64_t *)result(caller, 0) == -3);
    terrace_caller_free(caller);
}

static void gradient(void) {
    const double x[] = {2, 3, 5};
    const int64_t n = 3;
    terrace_caller *caller = only_caller(LOAD(loss));
    const double *slopes;
    OK(terrace_caller_set_argument(caller, 0, TERRACE_F64, 1, &n, x));
    OK(terrace_caller_run(caller));
    slopes = result(caller, 1);
    CHECK(*(const double *)result(caller, 0) == 30 && slopes[0] == 15 && slopes[1] == 10 && slopes[2] == 6);
    terrace_caller_free(caller);
}

#ifdef LINKED
#include "lacking.h"
#include "old.h"

static void objects(const terrace_function *function) {
    static const int64_t not_an_object[8] = {0};
    terrace_function *none;
    terrace_caller *caller;
    float ratios[4];
    int64_t count;
    OK(terrace_caller_new(function, &caller));
    OK(divide_run(caller, X, 4, Y, &YES, ratios, 4, &count));
    CHECK(ratios[3] == 4 && count == 4);
    FAILS(divide_run(caller, X, 4, Y, &YES, ratios, 3, NULL), RUN, "the buffer for it has 12");
    OK(divide_run(caller, NULL, 0, NULL, &YES, NULL, 0, NULL));
    terrace_caller_free(caller);

    FAILS(terrace_load_object(&lacking_object, 0, &none), MACHINE, "the object needs warp, which this machine lacks");
    FAILS(terrace_load_object(&old_object, 0, &none), PROGRAM, "the object is for version 0 of the runtime");
    FAILS(terrace_load_object((const terrace_object *)not_an_object, 0, &none), USAGE, "not one that Terrace");
    FAILS(terrace_load_object(NULL, 0, &none), USAGE, "`object` is null");
    FAILS(terrace_load_object(&divide_object, 0, NULL), USAGE, "`function` is null");
}
#endif

int main(void) {
    terrace_function *function = LOAD(divide);
    signature(function);
    dynamic_results(function);
    bad_calls(function);
#ifdef LINKED
    objects(function);
#endif
    terrace_function_free(function);
    kernels();
    globals();
    cancellation();
    gradient();
    return 0;
}
