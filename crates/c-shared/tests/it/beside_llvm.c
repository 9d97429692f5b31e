/* With the static library, LLVM's names stay LLVM's. LLVM 22 refuses these words. */

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <stdio.h>
#include <wavelens.h>

int main(void) {
    uint32_t code[] = {0xf4281a04, 0xfa000090};
    char text[128];
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    LLVMDisasmContextRef llvm = LLVMCreateDisasmCPU("amdgcn--", "gfx1030", NULL, 0, NULL, NULL);
    printf("LLVM: %zu\n", LLVMDisasmInstruction(llvm, (uint8_t *)code, sizeof code, 0, text, sizeof text));
    LLVMDisasmDispose(llvm);

    wavelens_context *context = wavelens_context_new("gfx1030", 0);
    size_t size = wavelens_disassemble_instruction(context, code, sizeof code, text, sizeof text, NULL);
    printf("wavelens: %zu %s\n", size, text);
    wavelens_context_free(context);
    return 0;
}
