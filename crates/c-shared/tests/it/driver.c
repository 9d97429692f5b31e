/* Knows only LLVM, and disassembles for several architectures. It is built as a program and as a driver's library. */

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <stdio.h>

static void show(const char *triple, const char *cpu, void *code, size_t size) {
    char text[128] = "";
    LLVMDisasmContextRef context = LLVMCreateDisasmCPU(triple, cpu, NULL, 0, NULL, NULL);
    if (!context) {
        printf("%s: no context\n", triple);
        return;
    }
    LLVMSetDisasmOptions(context, LLVMDisassembler_Option_AsmPrinterVariant);
    size = LLVMDisasmInstruction(context, code, size, 0, text, sizeof text);
    printf("%s: %zu %s\n", triple, size, text);
    LLVMDisasmDispose(context);
}

int main(void) {
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllDisassemblers();
    show("x86_64-linux-gnu", "", (uint8_t[]){0x48, 0x89, 0xe5}, 3);
    show("z80-unknown", "", (uint8_t[]){0}, 1);
    show("amdgcn-mesa-mesa3d", "gfx1030", (uint32_t[]){0xf4281a04, 0xfa000090}, 8);
    return 0;
}
