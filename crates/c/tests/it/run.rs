//! Running a kernel.

#![allow(unsafe_code, reason = "it calls the C interface")]

use std::ptr;

use wavelens_c::*;

#[test]
fn a_kernel_works_on_the_callers_memory() {
    let code = include_bytes!("../../../../examples/saxpy.hsaco");
    let (mut scale, mut values, mut count) = (2f32, [1f32, 2., 3.], 3u32);
    let argument = |kind, data: *mut u32, size| Argument { kind, data: data.cast(), size };
    let both = values.as_mut_ptr().cast();
    let arguments = [
        argument(WAVELENS_ARGUMENT_VALUE, (&raw mut scale).cast(), 4),
        argument(WAVELENS_ARGUMENT_BUFFER, both, 12),
        argument(WAVELENS_ARGUMENT_BUFFER, both, 12),
        argument(WAVELENS_ARGUMENT_VALUE, &raw mut count, 4),
    ];
    let (kernel, arguments) = (c"saxpy".as_ptr(), arguments.as_ptr());
    let launch = Launch { kernel, grid: [1, 0, 0], block: [32, 0, 0], lds: 0, threads: 0, arguments, count: 4 };
    // SAFETY: every pointer is as the header asks.
    unsafe {
        let context = wavelens_context_new(c"gfx1100".as_ptr(), 0);
        let found = wavelens_run(context, code.as_ptr().cast(), code.len(), &launch);
        assert_eq!(((*found).count, values), (0, [3., 6., 9.]));
        assert!(wavelens_run(context, code.as_ptr().cast(), code.len(), ptr::null()).is_null());
        wavelens_findings_free(found);
        wavelens_context_free(context);
    }
}
