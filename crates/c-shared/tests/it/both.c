/* Uses both interfaces of the shared library, with no LLVM in the process. Inputs and outputs lie in blocks of their
 * exact size, so that valgrind sees any access past them. */

#include <llvm-c/Disassembler.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wavelens.h>

#define CHECK(holds) ((holds) ? (void)0 : fail(__LINE__, #holds))
#define WORDS(...) (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__})
#define SAME(a, b) (strcmp(a, b) == 0)

static void fail(int line, const char *what) {
    fprintf(stderr, "line %d: %s (last error: %s)\n", line, what, wavelens_last_error());
    exit(1);
}

static wavelens_buffer *assemble(const wavelens_context *context, const char *source, uint32_t output) {
    return wavelens_assemble(context, source, strlen(source), output, NULL);
}

static void errors(void) {
    CHECK(SAME(wavelens_last_error(), ""));
    CHECK(!wavelens_context_new("gfx1104", 0) && strstr(wavelens_last_error(), "unknown processor `gfx1104`"));
    CHECK(!wavelens_context_new("gfx900", 32) && strstr(wavelens_last_error(), "gfx900 has no wave32"));
    CHECK(!wavelens_context_new("gfx1100", 16) && !wavelens_context_new(NULL, 0));
    CHECK(!wavelens_check(NULL, "", 0, 0) && SAME(wavelens_last_error(), "the context is NULL"));

    wavelens_context *context = wavelens_context_new("gfx900", 0);
    CHECK(!wavelens_disassemble(context, NULL, 4, 0) && strstr(wavelens_last_error(), "NULL"));
    CHECK(!wavelens_disassemble(context, "", 0, 9) && SAME(wavelens_last_error(), "there is no listing format 9"));
    CHECK(!assemble(context, "s_nop 0\ns_nopp 0\n", 0) && strstr(wavelens_last_error(), "<source>:2:1: error"));
    wavelens_buffer *empty = wavelens_disassemble(context, NULL, 0, WAVELENS_LISTING_JSON);
    CHECK(empty && empty->size == 0 && SAME(empty->data, ""));
    wavelens_buffer_free(empty);
    wavelens_context_free(context);
    wavelens_context_free(NULL);
    wavelens_buffer_free(NULL);
    wavelens_findings_free(NULL);
}

static void instructions(void) {
    wavelens_context *context = wavelens_context_new("Navi21", 64);
    char text[200];
    uint32_t status;
    CHECK(wavelens_disassemble_instruction(context, WORDS(0x7c040300), text, sizeof text, &status) == 4);
    CHECK(SAME(text, "v_cmp_eq_f32_e32 vcc, v0, v1") && status == WAVELENS_STATUS_LEGAL);
    CHECK(wavelens_disassemble_instruction(context, WORDS(0xd761000b, 0x042d4001), NULL, 0, &status) == 8);
    CHECK(status == WAVELENS_STATUS_STRAY);
    /* v_fma_f32 v0, s1, s2, s3 reads three SGPRs. */
    CHECK(wavelens_disassemble_instruction(context, WORDS(0xd54b0000, 0x000c0401), text, sizeof text, &status) == 8);
    CHECK(strstr(text, "v_fma_f32 v0, s1, s2, s3 ; error: ") && status == WAVELENS_STATUS_ILLEGAL);
    CHECK(wavelens_disassemble_instruction(context, WORDS(0xbfff0000), text, sizeof text, &status) == 4);
    CHECK(strstr(text, ".long 0xbfff0000 ; error: ") && status == WAVELENS_STATUS_UNKNOWN);
    CHECK(wavelens_disassemble_instruction(context, WORDS(0x7e0002ff), text, sizeof text, &status) == 0);
    wavelens_context_free(context);
}

static const char UNWAITED[] = ".globl k\n.type k,@function\nk: global_load_dword v1, v[2:3], off\nv_add_f32 v4, v1, v1\n";

/* Many threads run this on one context. */
static void *whole_code(void *context) {
    CHECK(SAME(wavelens_last_error(), ""));
    wavelens_buffer *raw = assemble(context, UNWAITED, WAVELENS_OUTPUT_RAW);
    CHECK(raw && raw->size == 12 && memcmp(raw->data, WORDS(0xdc508000, 0x017f0002, 0x02080301)) == 0);
    wavelens_buffer *listing = wavelens_disassemble(context, raw->data, raw->size, WAVELENS_LISTING_ACO);
    CHECK(listing && strstr(listing->data, "BB0:\n\tglobal_load_dword v1, v[2:3], off ") == listing->data);
    CHECK(listing->size == strlen(listing->data));
    CHECK(wavelens_disassemble_instruction(context, raw->data, raw->size, NULL, 0, NULL) == 8);

    wavelens_findings *found = wavelens_check(context, raw->data, raw->size, WAVELENS_START_FRAGMENT);
    CHECK(found && found->count == 1 && found->errors == 1);
    const wavelens_finding *wait = &found->items[0];
    CHECK(SAME(wait->rule, "missing-wait") && wait->address == 8 && wait->severity == WAVELENS_SEVERITY_ERROR);
    CHECK(strstr(wait->message, "v1") && strstr(wait->help, "s_waitcnt vmcnt(0)") && SAME(wait->function, ""));
    wavelens_findings_free(found);
    /* As a whole kernel it also runs off its end. */
    found = wavelens_check(context, raw->data, raw->size, WAVELENS_START_DISPATCH);
    CHECK(found && found->errors == 2);
    wavelens_findings_free(found);

    wavelens_buffer *object = assemble(context, UNWAITED, WAVELENS_OUTPUT_HSACO);
    CHECK(object && memcmp(object->data, "\177ELF", 4) == 0);
    found = wavelens_check(context, object->data, object->size, WAVELENS_START_DISPATCH);
    CHECK(found && found->errors == 2 && SAME(found->items[0].function, "k"));
    CHECK(!wavelens_disassemble(context, object->data, 40, WAVELENS_LISTING_TEXT) && *wavelens_last_error());
    wavelens_findings_free(found);
    wavelens_buffer_free(object);
    wavelens_buffer_free(listing);
    wavelens_buffer_free(raw);
    return NULL;
}

static void threads(void) {
    wavelens_context *context = wavelens_context_new("gfx900", 0);
    pthread_t all[4];
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&all[i], NULL, whole_code, context) == 0);
    for (int i = 0; i < 4; i++) CHECK(pthread_join(all[i], NULL) == 0);

    const char source[] = ".warning \"mind\"\ns_endpgm";
    wavelens_buffer *warnings, *code = wavelens_assemble(context, source, strlen(source), WAVELENS_OUTPUT_OBJECT, &warnings);
    CHECK(code && warnings && strstr(warnings->data, "warning: mind"));
    wavelens_buffer_free(warnings);
    wavelens_buffer_free(code);
    wavelens_context_free(context);
}

/* Whether the call gives `result`, and leaves `expected` in `room` bytes that held "". */
static int reads(LLVMDisasmContextRef context, const void *code, size_t size, uint64_t pc, size_t room, size_t result,
                 const char *expected) {
    uint8_t *bytes = memcpy(malloc(size), code, size);
    char *text = calloc(room, 1);
    int holds = LLVMDisasmInstruction(context, bytes, size, pc, text, room) == result && (!room || SAME(text, expected));
    if (!holds && room) fprintf(stderr, "got `%s`\n", text);
    free(text);
    free(bytes);
    return holds;
}

static void llvm_instructions(void) {
    LLVMDisasmContextRef context = LLVMCreateDisasmCPUFeatures("amdgcn-mesa-mesa3d", "gfx1030", "+wavefrontsize64,+dpp", NULL, 0, NULL, NULL);
    CHECK(reads(context, WORDS(0x7c040300), 0, 99, 4, "\tv_cmp_eq_f32_e32 vcc, v0, v1"));
    CHECK(reads(context, WORDS(0x7c040300), 0, 6, 4, "\tv_cm") && reads(context, WORDS(0x7c040300), 0, 0, 4, ""));
    CHECK(reads(context, WORDS(0xd54b0000, 0x000c0401), 0, 99, 8, "\tv_fma_f32 v0, s1, s2, s3 /* illegal: constant-bus */"));
    CHECK(reads(context, WORDS(0xbfff0000), 0, 99, 0, ""));
    for (size_t size = 1; size < 8; size++) CHECK(reads(context, (uint32_t[]){0x7e0002ff, 7}, size, 0, 99, 0, ""));
    CHECK(LLVMSetDisasmOptions(context, LLVMDisassembler_Option_PrintImmHex) && !LLVMSetDisasmOptions(context, 1 << 20));
    LLVMDisasmDispose(context);

    context = LLVMCreateDisasm("amdgpu10.30-mesa-mesa3d", NULL, 0, NULL, NULL);
    CHECK(reads(context, WORDS(0x7c040300), 0, 99, 4, "\tv_cmp_eq_f32_e32 vcc_lo, v0, v1"));
    LLVMDisasmDispose(context);

    /* There is no LLVM to hand these on to. */
    CHECK(!LLVMCreateDisasm("x86_64-linux-gnu", NULL, 0, NULL, NULL));
    context = LLVMCreateDisasmCPU("amdgcn-mesa-mesa3d", "gfx9999", NULL, 0, NULL, NULL);
    CHECK(!context && reads(context, WORDS(0xbf810000), 0, 99, 0, ""));
    LLVMDisasmDispose(context);
}

/* A line that is remembered is given only for the same words and target, whatever follows them. */
static void llvm_repeats(void) {
    LLVMDisasmContextRef narrow = LLVMCreateDisasmCPU("amdgcn--", "gfx1030", NULL, 0, NULL, NULL);
    LLVMDisasmContextRef wide = LLVMCreateDisasmCPUFeatures("amdgcn--", "gfx1030", "+wavefrontsize64", NULL, 0, NULL, NULL);
    for (uint32_t round = 0; round < 1500; round++) {
        char text[200];
        snprintf(text, sizeof text, "\tv_mov_b32_e32 v0, 0x%x", 0x1000 + round / 2);
        CHECK(reads(narrow, WORDS(0x7e0002ff, 0x1000 + round / 2, round), 0, 200, 8, text));
        CHECK(reads(narrow, WORDS(0x7c040300, round, 0), 0, 200, 4, "\tv_cmp_eq_f32_e32 vcc_lo, v0, v1"));
        CHECK(reads(narrow, WORDS(0x7c040300, 0, round), 0, 6, 4, "\tv_cm"));
        CHECK(reads(wide, WORDS(0x7c040300, round, 0), 0, 200, 4, "\tv_cmp_eq_f32_e32 vcc, v0, v1"));
    }
    LLVMDisasmDispose(wide);
    LLVMDisasmDispose(narrow);
}

static void llvm_labels(void) {
    struct symbol {
        uint64_t address;
        const char *name;
        size_t length;
        char rest[24];
    } *symbols = malloc(4 * sizeof *symbols);
    const uint64_t addresses[] = {0, 16, 8, 16};
    for (int i = 0; i < 4; i++) symbols[i].address = addresses[i], symbols[i].name = &"BB0BB7BB2BB8"[3 * i], symbols[i].length = 3;
    struct symbol *vector[] = {symbols, symbols + 4, symbols + 4};

    LLVMDisasmContextRef context = LLVMCreateDisasmCPU("amdgcn-mesa-mesa3d", "polaris10", vector, 0, NULL, NULL);
    CHECK(reads(context, WORDS(0xbf820002, 0, 0), 0, 200, 4, "\ts_branch 2"));
    CHECK(reads(context, WORDS(0xbf820002, 0, 0), 4, 200, 4, "\ts_branch BB7"));
    CHECK(reads(context, WORDS(0xbf85fffd), 16, 99, 4, "\ts_cbranch_scc1 BB2"));
    CHECK(reads(context, WORDS(0xbf82fff0), 16, 99, 4, "\ts_branch 65520"));
    LLVMDisasmDispose(context);
    free(symbols);

    /* Under another triple the pointer may be anything. */
    context = LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", "gfx803", (void *)1, 0, NULL, NULL);
    CHECK(reads(context, WORDS(0xbf820002), 4, 99, 4, "\ts_branch 2"));
    LLVMDisasmDispose(context);
}

/* By now the thread's own memory in the library is gone. */
static void at_the_end(void) {
    instructions();
    puts("ok");
}

int main(void) {
    CHECK(strchr(wavelens_version(), '.'));
    atexit(at_the_end);
    errors();
    instructions();
    threads();
    llvm_instructions();
    llvm_repeats();
    llvm_labels();
    return 0;
}
