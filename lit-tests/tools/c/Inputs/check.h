/* Assertions that end the program with a message. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <terrace.h>

#define CHECK(condition) check(condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == TERRACE_OK)
/* The call fails with this status, and its message holds the text. */
#define FAILS(call, status, text) CHECK((call) == TERRACE_ERROR_##status && says(text))

static inline void check(int holds, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: this does not hold. The last error was:\n%s\n", file, line, terrace_last_error());
    exit(1);
}

static inline int says(const char *text) {
    return strncmp(terrace_last_error(), "error", 5) == 0 && strstr(terrace_last_error(), text);
}

static inline const void *result(const terrace_caller *caller, size_t position) {
    const void *data;
    OK(terrace_caller_result(caller, position, NULL, NULL, &data));
    return data;
}

/* A caller that outlives the handle of its function. */
static inline terrace_caller *only_caller(terrace_function *function) {
    terrace_caller *caller;
    OK(terrace_caller_new(function, &caller));
    terrace_function_free(function);
    return caller;
}
