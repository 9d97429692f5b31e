/* wavelens: disassemble, assemble and check AMD GPU machine code.
 *
 * Any number of threads may use one context at once. A function that fails returns NULL or 0, and
 * wavelens_last_error() says why. What a function returns as a pointer has its own function to free it. */

#ifndef WAVELENS_H
#define WAVELENS_H

/* Made by cbindgen. To renew it: WAVELENS_UPDATE=1 cargo test -p wavelens-c */

#include <stddef.h>
#include <stdint.h>

// The bytes of the code alone.
#define WAVELENS_OUTPUT_RAW 0

// An ELF object for a linker.
#define WAVELENS_OUTPUT_OBJECT 1

// A code object that a runtime loads.
#define WAVELENS_OUTPUT_HSACO 2

// Bare code is a kernel or a whole shader: nothing has run before it.
#define WAVELENS_START_DISPATCH 0

// It is a function, whose caller may have used any register.
#define WAVELENS_START_CALL 1

// It is a piece of something larger, such as a prolog, and may branch out or run off its end.
#define WAVELENS_START_FRAGMENT 2

// Worth knowing.
#define WAVELENS_SEVERITY_NOTE 0

// May be wrong.
#define WAVELENS_SEVERITY_WARNING 1

// Is wrong.
#define WAVELENS_SEVERITY_ERROR 2

// An instruction as the manual describes it.
#define WAVELENS_STATUS_LEGAL 0

// It runs, with bits set in a field that it ignores.
#define WAVELENS_STATUS_STRAY 1

// A known instruction that breaks a rule.
#define WAVELENS_STATUS_ILLEGAL 2

// No instruction of this target. Its text is `.long` and its words.
#define WAVELENS_STATUS_UNKNOWN 3

// Text to read, with labels, addresses and words.
#define WAVELENS_LISTING_TEXT 0

// JSON Lines, one for each instruction.
#define WAVELENS_LISTING_JSON 1

// The layout of Mesa's shader compiler.
#define WAVELENS_LISTING_ACO 2

// The kernel gets the bytes themselves: a number, a struct, or eight zeros for a null pointer.
#define WAVELENS_ARGUMENT_VALUE 0

// It gets a pointer to the bytes, and may write them.
#define WAVELENS_ARGUMENT_BUFFER 1

// It gets an OpenCL `local` pointer to so many bytes of LDS. There is no data.
#define WAVELENS_ARGUMENT_LOCAL 2

// A target. It never changes, so any number of threads may use it at once.
typedef struct wavelens_context wavelens_context;

// Text or bytes. A NUL follows them, so text is a C string.
typedef struct wavelens_buffer {
    // The first byte.
    char *data;
    // How many there are, without the NUL.
    size_t size;
} wavelens_buffer;

// One thing that the checker has found. No string is NULL.
typedef struct wavelens_finding {
    // The name of the rule, such as "missing-wait".
    const char *rule;
    // What is the matter.
    const char *message;
    // How to repair it; empty if no edit can.
    const char *help;
    // The function, as in the symbol table; empty in bare code.
    const char *function;
    // The address of the instruction; in bare code, its offset.
    uint64_t address;
    // One of WAVELENS_SEVERITY_*.
    uint32_t severity;
} wavelens_finding;

// What a check has found, by function and address.
typedef struct wavelens_findings {
    // The first of them.
    const struct wavelens_finding *items;
    // How many there are.
    size_t count;
    // How many of them are errors.
    size_t errors;
} wavelens_findings;

// What is passed for one of a kernel's parameters.
typedef struct wavelens_argument {
    // One of WAVELENS_ARGUMENT_*.
    uint32_t kind;
    // Its bytes.
    void *data;
    // How many there are.
    size_t size;
} wavelens_argument;

// How a kernel is run.
typedef struct wavelens_launch {
    // The kernel's name, mangled or not, or a part of it; NULL if the code has only one.
    const char *kernel;
    // How many workgroups there are along each axis. The axes from the first 0 on are not used.
    uint32_t grid[3];
    // How many lanes a workgroup has, in the same way.
    uint32_t block[3];
    // Bytes of LDS beyond the kernel's fixed size.
    uint32_t lds;
    // How many threads to use, with the caller's. 0 counts as 1.
    uint32_t threads;
    // One for each parameter that is not hidden.
    const struct wavelens_argument *arguments;
    // How many there are.
    size_t count;
} wavelens_launch;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Assembles source in LLVM's syntax to one of WAVELENS_OUTPUT_*. Returns NULL on failure, and the last error then has
// each message as `<source>:line:column: error: cause`, with its line.
//
// Unless `warnings` is NULL, it gets a buffer with the warnings in the same form, or NULL if there are none or the
// call fails.
//
// # Safety
//
// `source` has `size` bytes; it needs no NUL.
struct wavelens_buffer *wavelens_assemble(const struct wavelens_context *context,
                                          const char *source,
                                          size_t size,
                                          uint32_t output,
                                          struct wavelens_buffer **warnings);

// Why the last call that failed on this thread did so; empty if none has, and never NULL. The text lasts until
// another call fails on this thread.
const char *wavelens_last_error(void);

// Frees a buffer and its data.
//
// # Safety
//
// `buffer` is NULL, or a buffer whose two members are unchanged and that nothing uses any more.
void wavelens_buffer_free(struct wavelens_buffer *buffer);

// Looks for missing waits, hazards and illegal instructions. `code` is as for wavelens_disassemble. `start`, one of
// WAVELENS_START_*, says how bare code is entered; a code object says that itself. Returns NULL on failure.
//
// # Safety
//
// `code` has `size` bytes.
struct wavelens_findings *wavelens_check(const struct wavelens_context *context,
                                         const void *code,
                                         size_t size,
                                         uint32_t start);

// Frees findings and their strings.
//
// # Safety
//
// `findings` is NULL, or came from wavelens_check or wavelens_run and nothing uses it any more.
void wavelens_findings_free(struct wavelens_findings *findings);

// The version of the library, such as "0.1.0".
const char *wavelens_version(void);

// Makes a context for a target such as "gfx1100", "gfx90a:xnack+" or "navi21". `wave` is 32 or 64, or 0 for each
// kernel's own size, and else the target's. Returns NULL on failure.
//
// # Safety
//
// `target` is a C string.
struct wavelens_context *wavelens_context_new(const char *target, uint32_t wave);

// Frees a context.
//
// # Safety
//
// `context` is NULL, or a context that nothing uses any more.
void wavelens_context_free(struct wavelens_context *context);

// Disassembles the instruction at the start of `code`, and returns its size in bytes; 0 if `code` ends before it does.
//
// Its text goes to `text`, cut to fit, with a NUL. Why it is illegal or unknown follows after " ; ". One of
// WAVELENS_STATUS_* goes to `status`.
//
// # Safety
//
// `code` has `size` bytes. `text` is NULL or has room for `text_size` bytes. `status` may be NULL.
size_t wavelens_disassemble_instruction(const struct wavelens_context *context,
                                        const void *code,
                                        size_t size,
                                        char *text,
                                        size_t text_size,
                                        uint32_t *status);

// Lists all of `code` in a format, one of WAVELENS_LISTING_*. `code` is bare instructions, or a code object, a bundle
// or a library, of which the code for the context's target is read. Returns NULL on failure.
//
// # Safety
//
// `code` has `size` bytes.
struct wavelens_buffer *wavelens_disassemble(const struct wavelens_context *context,
                                             const void *code,
                                             size_t size,
                                             uint32_t format);

// Runs a compute kernel on the CPU, and gives its faults. `code` is as for wavelens_check. Returns NULL if the launch
// cannot be made, or the kernel needs something that is not modelled.
//
// # Safety
//
// `code` has `size` bytes, and `launch` and each of its arguments are as their types say.
struct wavelens_findings *wavelens_run(const struct wavelens_context *context,
                                       const void *code,
                                       size_t size,
                                       const struct wavelens_launch *launch);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WAVELENS_H */
