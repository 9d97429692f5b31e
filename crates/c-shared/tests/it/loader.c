/* Loads a driver as Vulkan's loader does, so that its LLVM is not among the process's global names. */

#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv) {
    void *driver = argc == 2 ? dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL) : NULL;
    int (*drive)(void) = driver ? (int (*)(void))dlsym(driver, "drive") : NULL;
    return !drive || drive() || dlerror();
}
