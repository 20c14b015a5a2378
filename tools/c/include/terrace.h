/* Terrace's C interface, for C99 and C++.
 *
 * Link with libterrace_c to compile programs and to load bundles. An object from `terrace compile --emit object` needs
 * only libterrace_rt, which has all but the last section of this file and holds no compiler.
 *
 * Errors. A function that can fail returns a status, and then terrace_last_error() says why. A null pointer is an error
 * unless it is said to be allowed. After a failure, a handle that was to be made is null.
 *
 * Ownership. Each handle is freed by the `_free` function of its type, which ignores null. Handles may be freed in any
 * order. Strings and shapes that you pass are copied, and the elements of arrays are not. What Terrace returns a
 * pointer to is Terrace's. Text is UTF-8.
 *
 * Threads. Any number of threads may use a handle at once through the functions that take it as `const`. The other
 * functions need it to themselves. So threads share a function, and each has a caller of its own. */

#ifndef TERRACE_H
#define TERRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Errors */

/* Later versions may add values. */
typedef int32_t terrace_status;
enum {
    TERRACE_OK = 0,
    TERRACE_ERROR_PROGRAM = 1,   /* The program is unreadable, malformed or not supported. */
    TERRACE_ERROR_USAGE = 2,     /* A null pointer, a value out of range, or a call out of order. */
    TERRACE_ERROR_RUN = 3,       /* A check in the program did not hold, a buffer was too small, or memory ran out. */
    TERRACE_ERROR_INPUT = 4,     /* An array does not fit the signature. Nothing has run. */
    TERRACE_ERROR_CANCELLED = 5, /* See terrace_caller_set_cancelled. */
    TERRACE_ERROR_MACHINE = 6,   /* An object needs instructions that this machine lacks. */
    TERRACE_ERROR_INTERNAL = 7   /* A bug in Terrace. Free the handles that were involved. */
};

/* The message of this thread's last failure, with its place in the source if it has one, or "" if there was none. It
 * lasts until this thread's next failure. */
const char *terrace_last_error(void);

/* The library's version, such as "0.1.0". */
const char *terrace_version(void);

/* Arrays. Their elements lie in row-major order, aligned to the size of one. A scalar has rank 0. */

typedef int32_t terrace_element;
enum {
    TERRACE_I1 = 1, /* A byte that is 0 or 1. */
    TERRACE_I8 = 2,
    TERRACE_I16 = 3,
    TERRACE_I32 = 4,
    TERRACE_I64 = 5,
    TERRACE_UI8 = 6,
    TERRACE_UI16 = 7,
    TERRACE_UI32 = 8,
    TERRACE_UI64 = 9,
    TERRACE_F16 = 10,
    TERRACE_BF16 = 11,
    TERRACE_F32 = 12,
    TERRACE_F64 = 13,
    TERRACE_INDEX = 14, /* An int64_t. */
    TERRACE_C64 = 15,   /* Two floats, the real part first: a float _Complex or a std::complex<float>. */
    TERRACE_C128 = 16   /* Two doubles, likewise. */
};

/* In a signature, a size that is known only at a call. */
enum { TERRACE_DYNAMIC = -1 };

/* The bytes that one element takes, or 0 if there is no such type. */
size_t terrace_element_size(terrace_element element);

/* Functions. A function is code that is ready to run, with its globals. Calls take turns if it has any. */

typedef struct terrace_function terrace_function;
typedef struct terrace_object terrace_object;

/* Makes a function of an object that is linked into this program. Its globals start anew. Calls use at most `threads`
 * threads. With 0 that is the `--threads` that it was compiled with, or else one for each core. */
terrace_status terrace_load_object(const terrace_object *object, size_t threads, terrace_function **function);

void terrace_function_free(terrace_function *function);

/* In these four, any output may be null. Names and shapes last as long as the handle. What has no name is called "". */
terrace_status terrace_function_signature(const terrace_function *function, const char **name, size_t *argument_count,
                                          size_t *result_count);
terrace_status terrace_function_argument(const terrace_function *function, size_t position, const char **name,
                                         terrace_element *element, size_t *rank, const int64_t **shape);
terrace_status terrace_function_result(const terrace_function *function, size_t position, const char **name,
                                       terrace_element *element, size_t *rank, const int64_t **shape);
/* Dimensions of arguments that have the same name must have the same size. */
terrace_status terrace_function_size_name(const terrace_function *function, size_t argument, size_t dimension,
                                          const char **name);

/* Callers. A caller holds the arguments of a call and the memory that it works in, for any number of calls. */

typedef struct terrace_caller terrace_caller;

terrace_status terrace_caller_new(const terrace_function *function, terrace_caller **caller);

void terrace_caller_free(terrace_caller *caller);

/* Makes each later run read an argument at `data`, which it never writes. That may not be in a result that this caller
 * holds. `shape` may be null for rank 0, and `data` for an empty array. After a failure the argument is not set. */
terrace_status terrace_caller_set_argument(terrace_caller *caller, size_t position, terrace_element element,
                                           size_t rank, const int64_t *shape, const void *data);

/* Makes each later run write a result to the start of a buffer, and fail if that is too small. Buffers may overlap
 * neither arguments nor each other. With null and 0, as at first and after a failure, the caller holds the result. */
terrace_status terrace_caller_set_result_buffer(terrace_caller *caller, size_t position, void *buffer, size_t bytes);

/* Calls the function. After a failure the buffers hold anything, and the caller can be used again. */
terrace_status terrace_caller_run(terrace_caller *caller);

/* A result of the last run, which must have succeeded. Any output may be null. The shape, and the data unless it is in
 * a buffer of yours, last until the caller runs again or is freed. */
terrace_status terrace_caller_result(const terrace_caller *caller, size_t position, size_t *rank,
                                     const int64_t **shape, const void **data);

/* While `cancelled` is not 0, runs fail, and one that is under way stops after the current step of a long loop. This
 * alone may be called while another thread uses the caller, and from a signal handler. */
terrace_status terrace_caller_set_cancelled(terrace_caller *caller, int cancelled);

/* Compilers, in libterrace_c only. A compiler is a set of options. */

typedef struct terrace_compiler terrace_compiler;

typedef int32_t terrace_backend;
enum {
    TERRACE_BACKEND_CRANELIFT = 0, /* The default. */
    TERRACE_BACKEND_INTERPRETER = 1,
    TERRACE_BACKEND_LLVM = 2, /* It needs a library that was built with `--features llvm`. */
    TERRACE_BACKEND_CUDA = 3,
    TERRACE_BACKEND_GPU_SIM = 4
};

typedef int32_t terrace_floating_point;
enum {
    TERRACE_FP_DEFAULT = 0, /* Multiplies may fuse with adds, and sums may be reordered. */
    TERRACE_FP_STRICT = 1,  /* Neither, so results match the interpreter's. */
    TERRACE_FP_FAST = 2     /* Also rewrites that are wrong for NaN, infinities and signed zeros. */
};

terrace_status terrace_compiler_new(terrace_compiler **compiler);

void terrace_compiler_free(terrace_compiler *compiler);

terrace_status terrace_compiler_set_backend(terrace_compiler *compiler, terrace_backend backend);

terrace_status terrace_compiler_set_floating_point(terrace_compiler *compiler, terrace_floating_point mode);

/* The most threads that a call uses. With 0, the default, that is one for each core. Results do not depend on it. */
terrace_status terrace_compiler_set_threads(terrace_compiler *compiler, size_t threads);

/* The function to compile. With null, the default, that is `main`, or else the only public function. */
terrace_status terrace_compiler_set_entry(terrace_compiler *compiler, const char *name);

/* Makes a function with one scalar result also give its gradients for the arguments at these positions. `positions`
 * may be null if `count` is 0. */
terrace_status terrace_compiler_set_gradients(terrace_compiler *compiler, const size_t *positions, size_t count);

/* Whether the native code in a bundle may run. Trust a bundle only as you would an executable file. By default its
 * program is compiled again, with every check. */
terrace_status terrace_compiler_set_trust_bundles(terrace_compiler *compiler, int trusted);

/* Calls `handler` with `context` and the text of each remark, which says where and why a program is slower than it might
 * be. The text lasts for that call. The handler may run on another thread, and for as long as a function that was
 * compiled with it exists, since some compile at their runs. With null, the default, there are no remarks. */
typedef void (*terrace_remark_handler)(void *context, const char *remark);
terrace_status terrace_compiler_set_remark_handler(terrace_compiler *compiler, terrace_remark_handler handler,
                                                   void *context);

/* Makes a function of Terrace IR, StableHLO text, an ONNX model or a bundle. A null `compiler` has the defaults. */
terrace_status terrace_compile_file(const terrace_compiler *compiler, const char *path, terrace_function **function);

/* The same, from memory that it does not keep. `name` is what messages call the program. */
terrace_status terrace_compile(const terrace_compiler *compiler, const char *name, const void *bytes, size_t count,
                               terrace_function **function);

#ifdef __cplusplus
}
#endif

#endif
