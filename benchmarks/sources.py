"""Made-up source of any size, which both wavelens and llvm-mc assemble. It is the same on every run."""

from collections.abc import Callable, Iterator
from itertools import count
from random import Random

PROCESSOR = "gfx90a"

ARITHMETIC = [
    "v_add_f32 v{a}, v{b}, v{c}",
    "v_mul_f32 v{a}, s{s}, v{c}",
    "v_fma_f32 v{a}, v{b}, v{c}, v{a}",
    "v_lshl_add_u32 v{a}, v{b}, 2, v{c}",
    "v_and_b32 v{a}, {n}, v{b}",
    "s_add_u32 s{s}, s{s}, {n}",
]


def stretch(random: Random) -> Iterator[str]:
    """Twelve instructions: two loads, their wait, arithmetic and a store."""
    first, second = random.sample(range(8, 64), 2)
    yield f"global_load_dword v{first}, v0, s[2:3] offset:{4 * random.randrange(256)}"
    yield f"ds_read_b32 v{second}, v1 offset:{4 * random.randrange(256)}"
    yield "s_waitcnt vmcnt(0) lgkmcnt(0)"
    yield f"v_max_f32 v2, v{first}, v{second}"
    for _ in range(7):
        a, b, c = (random.randrange(8, 64) for _ in range(3))
        yield random.choice(ARITHMETIC).format(a=a, b=b, c=c, s=random.randrange(16, 48), n=random.randrange(256))
    yield f"global_store_dword v0, v2, s[2:3] offset:{4 * random.randrange(256)}"


def region(random: Random, label: str) -> Iterator[str]:
    """Forty-three instructions: straight code, and a loop with a masked part."""
    yield from stretch(random)
    yield from ["s_mov_b32 s4, 0", f"{label}_loop:", *stretch(random)]
    yield from ["v_cmp_gt_f32 vcc, 0, v2", "s_and_saveexec_b64 s[6:7], vcc", f"s_cbranch_execz {label}_end"]
    yield from [*stretch(random), f"{label}_end:", "s_or_b64 exec, exec, s[6:7]"]
    yield from ["s_addk_i32 s4, 1", f"s_cbranch_scc0 {label}_loop"]


def kernels(number: int, instructions: int) -> Iterator[str]:
    """A code object with so many kernels, each of about so many instructions."""
    random, labels, names = Random(1), count(), [f"_Z6kernelILi{index}EEvPf" for index in range(number)]
    for name in names:
        yield from [".text", f".globl {name}", ".p2align 8", f".type {name},@function", f"{name}:"]
        yield from ["s_load_dwordx2 s[2:3], s[0:1], 0", "v_lshlrev_b32 v1, 2, v0", "s_waitcnt lgkmcnt(0)"]
        for _ in range(instructions // 43):
            yield from region(random, f".L{next(labels)}")
        yield from ["s_endpgm", f".size {name}, . - {name}", ".rodata", ".p2align 6", f".amdhsa_kernel {name}"]
        yield from [".amdhsa_user_sgpr_kernarg_segment_ptr 1", ".amdhsa_next_free_vgpr 64"]
        yield from [".amdhsa_next_free_sgpr 48", ".amdhsa_accum_offset 64", ".end_amdhsa_kernel"]
    yield from [".amdgpu_metadata", "amdhsa.version: [1, 2]", "amdhsa.kernels:"]
    for name in names:
        yield from [f"  - .name: {name}", f"    .symbol: {name}.kd", "    .max_flat_workgroup_size: 256"]
        yield from ["    .kernarg_segment_size: 8", "    .kernarg_segment_align: 8", "    .wavefront_size: 64"]
        yield from ["    .group_segment_fixed_size: 0", "    .private_segment_fixed_size: 0"]
        yield from ["    .sgpr_count: 48", "    .vgpr_count: 64"]
    yield ".end_amdgpu_metadata"


def macros(size: int) -> Iterator[str]:
    """Calls of a macro with named registers and a condition, as kernel generators write them."""
    random = Random(1)
    yield from [".set v_sum, 64", ".set v_in, 8", ".macro step sum, left, right, wait=0", ".if \\wait"]
    yield from ["s_waitcnt lgkmcnt(0)", ".endif", "v_fmac_f32 v[v_sum+\\sum], v[v_in+\\left], v[v_in+\\right]"]
    yield from ["ds_read_b32 v[v_in+\\left], v1 offset:4*\\right", ".endm"]
    for _ in range(size // 4):
        yield f"step {random.randrange(64)}, {random.randrange(16)}, {random.randrange(16)}, {random.randrange(2)}"


def repetitions(size: int) -> Iterator[str]:
    yield from ["i = 0", f".rept {size // 3}", "v_add_f32 v[i % 64], v[64 + i % 32], v1"]
    yield from ["s_add_u32 s4, s4, i * 4", "i = i + 1", ".endr"]


def labels(size: int) -> Iterator[str]:
    for index in range(size // 3):
        yield from [f".LBB0_{index}:", f"s_cbranch_scc0 .LBB0_{index + 1}", f"s_branch .LBB0_{max(index - 9, 0)}"]
    yield f".LBB0_{size // 3}:"


def data(size: int) -> Iterator[str]:
    random = Random(1)
    yield ".rodata"
    for _ in range(size // 4):
        yield ".long " + ", ".join(hex(random.getrandbits(32)) for _ in range(4))
        yield ".byte " + ", ".join(str(random.getrandbits(8)) for _ in range(8))
        yield from [f".short {random.getrandbits(16)}", f'.asciz "name_{random.getrandbits(32):08x}"']


KINDS: dict[str, Callable[[int], Iterator[str]]] = {
    "kernels": lambda size: kernels(size // 430, 430),
    "macros": macros,
    "`.rept`": repetitions,
    "labels": labels,
    "data": data,
}
"""Each makes source that expands to about the given number of statements."""
