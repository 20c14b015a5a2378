/* Compiles programs with each option. It takes the path of models.mlir. */

#include <math.h>

#include "check.h"

static terrace_status compile(const terrace_compiler *compiler, const char *text, terrace_function **function) {
    return terrace_compile(compiler, "text.mlir", text, strlen(text), function);
}

/* The first result of a function of one number. */
static double apply(terrace_function *function, double x) {
    terrace_caller *caller = only_caller(function);
    double y;
    OK(terrace_caller_set_argument(caller, 0, TERRACE_F64, 0, NULL, &x));
    OK(terrace_caller_set_result_buffer(caller, 0, &y, sizeof y));
    OK(terrace_caller_run(caller));
    terrace_caller_free(caller);
    return y;
}

static void backends(terrace_compiler *compiler) {
    const char *text = "func.func @main() -> tensor<3xi32> {"
                       "  %c = graph.constant dense<5> : tensor<3xi32>  return %c : tensor<3xi32> }";
    const terrace_backend all[] = {TERRACE_BACKEND_GPU_SIM, TERRACE_BACKEND_INTERPRETER, TERRACE_BACKEND_CRANELIFT};
    size_t i;
    for (i = 0; i < sizeof all / sizeof *all; i++) {
        terrace_function *function;
        terrace_caller *caller;
        OK(terrace_compiler_set_backend(compiler, all[i]));
        OK(compile(compiler, text, &function));
        OK(terrace_caller_run(caller = only_caller(function)));
        CHECK(((const int32_t *)result(caller, 0))[2] == 5);
        terrace_caller_free(caller);
    }
}

static void floating_point(terrace_compiler *compiler) {
    const char *text = "func.func @main(%x: f64) -> f64 {"
                       "  %zero = graph.constant 0.0 : f64  %y = graph.mul %x, %zero : f64  return %y : f64 }";
    terrace_function *function;
    OK(terrace_compiler_set_floating_point(compiler, TERRACE_FP_FAST));
    OK(compile(compiler, text, &function));
    CHECK(apply(function, INFINITY) == 0);
    OK(terrace_compiler_set_floating_point(compiler, TERRACE_FP_STRICT));
    FAILS(terrace_compile_file(compiler, "divide.terrace", &function), PROGRAM, "not compiled with strict");
    OK(terrace_compiler_set_floating_point(compiler, TERRACE_FP_DEFAULT));
    OK(compile(compiler, text, &function));
    CHECK(isnan(apply(function, INFINITY)));
}

static void entries(terrace_compiler *compiler, const char *models) {
    const size_t first = 0;
    terrace_function *function;
    size_t results;
    OK(terrace_compiler_set_entry(compiler, "loss"));
    OK(terrace_compiler_set_gradients(compiler, &first, 1));
    OK(terrace_compile_file(compiler, models, &function));
    OK(terrace_function_signature(function, NULL, NULL, &results));
    CHECK(results == 2);
    terrace_function_free(function);
    OK(terrace_compiler_set_entry(compiler, NULL));
    OK(terrace_compiler_set_gradients(compiler, NULL, 0));
    FAILS(terrace_compile_file(compiler, models, &function), PROGRAM, "main");
}

static terrace_status run_marked_bundle(const terrace_compiler *compiler) {
    const int64_t empty = 0;
    const uint8_t no = 0;
    terrace_function *function;
    terrace_caller *caller;
    terrace_status status;
    OK(terrace_compile_file(compiler, "marked.terrace", &function));
    caller = only_caller(function);
    OK(terrace_caller_set_argument(caller, 0, TERRACE_F32, 1, &empty, NULL));
    OK(terrace_caller_set_argument(caller, 1, TERRACE_F32, 1, &empty, NULL));
    OK(terrace_caller_set_argument(caller, 2, TERRACE_I1, 0, NULL, &no));
    status = terrace_caller_run(caller);
    terrace_caller_free(caller);
    return status;
}

static void trust(terrace_compiler *compiler) {
    FAILS(run_marked_bundle(NULL), RUN, "allowed");
    OK(terrace_compiler_set_trust_bundles(compiler, 1));
    FAILS(run_marked_bundle(compiler), RUN, "native!");
}

static void count_remark(void *count, const char *remark) {
    CHECK(strstr(remark, "is copied at each step of a loop") && strstr(remark, "text.mlir:3"));
    ++*(int *)count;
}

static void remarks(terrace_compiler *compiler) {
    const char *text = "!t = tensor<?xf32>\n"
                       "func.func @main(%x: !t, %n: index) -> !t {\n"
                       "  %last = scan.for %i = 0 to %n state(%y = %x : !t) {\n"
                       "    %reversed = graph.reverse %y dims [0] : !t\n"
                       "    %next = graph.add %y, %reversed : !t\n"
                       "    scan.yield %next : !t\n"
                       "  }\n"
                       "  return %last : !t\n"
                       "}";
    terrace_function *function;
    int count = 0;
    OK(terrace_compiler_set_remark_handler(compiler, count_remark, &count));
    OK(compile(compiler, text, &function));
    terrace_function_free(function);
    CHECK(count == 1);
    OK(terrace_compiler_set_remark_handler(compiler, NULL, NULL));
    OK(compile(compiler, text, &function));
    terrace_function_free(function);
    CHECK(count == 1);
}

static void mistakes(terrace_compiler *compiler) {
    terrace_function *function;
    FAILS(compile(NULL, "func.func @main() {\n  graph.nonsense\n}", &function), PROGRAM, "text.mlir:2:3");
    CHECK(function == NULL);
    FAILS(terrace_compile(NULL, "x.onnx", "\x08", 1, &function), PROGRAM, "x.onnx");
    FAILS(terrace_compile(NULL, "x.terrace", NULL, 0, &function), PROGRAM, "cannot read x.terrace");
    FAILS(terrace_compile_file(NULL, "missing\xff.mlir", &function), PROGRAM, "cannot read missing");

    FAILS(terrace_compile(NULL, NULL, "", 0, &function), USAGE, "`name` is null");
    FAILS(terrace_compile(NULL, "x", NULL, 1, &function), USAGE, "`bytes` is null");
    FAILS(terrace_compile_file(NULL, NULL, &function), USAGE, "`path` is null");
    FAILS(terrace_compile_file(NULL, "x", NULL), USAGE, "`function` is null");
    FAILS(terrace_compiler_new(NULL), USAGE, "`compiler` is null");
    FAILS(terrace_compiler_set_threads(NULL, 1), USAGE, "`compiler` is null");
    FAILS(terrace_compiler_set_backend(compiler, 5), USAGE, "5 is not a `terrace_backend`");
    FAILS(terrace_compiler_set_floating_point(compiler, -1), USAGE, "-1 is not a `terrace_floating_point`");
    FAILS(terrace_compiler_set_entry(compiler, "\xff"), USAGE, "`name` is not UTF-8");
    FAILS(terrace_compiler_set_gradients(compiler, NULL, 1), USAGE, "`positions` is null");
    terrace_compiler_free(NULL);
}

int main(int argc, char **argv) {
    terrace_compiler *compiler;
    CHECK(argc == 2);
    OK(terrace_compiler_new(&compiler));
    backends(compiler);
    floating_point(compiler);
    entries(compiler, argv[1]);
    trust(compiler);
    remarks(compiler);
    mistakes(compiler);
    terrace_compiler_free(compiler);
    printf("terrace %s\n", terrace_version());
    return 0;
}
