/* Calls names.mlir, which takes every type of element. It is both C and C++. */

#include "names.h"
#include "names.h"

#include "check.h"

static terrace_status run(terrace_caller *caller, uint8_t passes, int16_t *out) {
    const int8_t i8 = 0;
    const int16_t i16 = 42;
    const int32_t i32 = 0;
    const int64_t i64 = 0;
    const uint16_t u16 = 0;
    const uint32_t u32 = 0;
    const uint64_t u64 = 0;
    const float f32 = 0;
    const double f64 = 0;
    return model_1_u00e9____run(caller, &i8, 1, 1, &i16, &i32, &i64, 1, &passes, &u16, &u32, &u64, &u16, &u16, &f32,
                                &f64, &i64, &passes, out, 1);
}

int main(void) {
    terrace_function *function;
    terrace_caller *caller;
    const char *name;
    int16_t out = 0;
    OK(terrace_load_object(&model_1_u00e9____object, 0, &function));
    OK(terrace_function_signature(function, &name, NULL, NULL));
    CHECK(!strcmp(name, "*/ #error \n/* ?\?/"));
    OK(terrace_function_size_name(function, 1, 0, &name));
    CHECK(!strcmp(name, "\"n\"\\"));
    OK(terrace_function_argument(function, 2, &name, NULL, NULL, NULL));
    CHECK(!strcmp(name, "größe"));
    OK(terrace_function_argument(function, 4, &name, NULL, NULL, NULL));
    CHECK(!strcmp(name, "a\357\277\275b"));

    caller = only_caller(function);
    FAILS(run(caller, 0, &out), RUN, "error: */ ?\?/ %s é\n");
    CHECK(says("a*?\?\".mlir:"));
    OK(run(caller, 1, &out));
    CHECK(out == 42);
    terrace_caller_free(caller);
    return 0;
}
