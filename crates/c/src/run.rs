//! Running a kernel.

use std::ffi::{c_char, c_void};
use std::num::NonZero;
use std::ptr;

use wavelens::run::{self, Buffer};
use wavelens::select::Pattern;

use crate::boundary::{bytes, choose, guard_deep, text};
use crate::check::hand_out;
use crate::{Context, Findings, context};

/// The kernel gets the bytes themselves: a number, a struct, or eight zeros for a null pointer.
pub const WAVELENS_ARGUMENT_VALUE: u32 = 0;
/// It gets a pointer to the bytes, and may write them.
pub const WAVELENS_ARGUMENT_BUFFER: u32 = 1;
/// It gets an OpenCL `local` pointer to so many bytes of LDS. There is no data.
pub const WAVELENS_ARGUMENT_LOCAL: u32 = 2;

/// What is passed for one of a kernel's parameters.
#[repr(C)]
pub struct Argument {
    /// One of WAVELENS_ARGUMENT_*.
    pub kind: u32,
    /// Its bytes.
    pub data: *mut c_void,
    /// How many there are.
    pub size: usize,
}

/// How a kernel is run.
#[repr(C)]
pub struct Launch {
    /// The kernel's name, mangled or not, or a part of it; NULL if the code has only one.
    pub kernel: *const c_char,
    /// How many workgroups there are along each axis. The axes from the first 0 on are not used.
    pub grid: [u32; 3],
    /// How many lanes a workgroup has, in the same way.
    pub block: [u32; 3],
    /// Bytes of LDS beyond the kernel's fixed size.
    pub lds: u32,
    /// How many threads to use, with the caller's. 0 counts as 1.
    pub threads: u32,
    /// One for each parameter that is not hidden.
    pub arguments: *const Argument,
    /// How many there are.
    pub count: usize,
}

/// Runs a compute kernel on the CPU, and gives its faults. `code` is as for wavelens_check. Returns NULL if the launch
/// cannot be made, or the kernel needs something that is not modelled.
///
/// # Safety
///
/// `code` has `size` bytes, and `launch` and each of its arguments are as their types say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelens_run(
    context: *const Context,
    code: *const c_void,
    size: usize,
    launch: *const Launch,
) -> *mut Findings {
    guard_deep(|| {
        // SAFETY: the caller's promise.
        let (context, input, given) =
            unsafe { (Context::from_c(context)?, context::input("<code>", code, size)?, launch.as_ref()) };
        let given = given
            .filter(|it| it.count == 0 || !it.arguments.is_null())
            .ok_or("the launch or its arguments are NULL")?;
        let used = |sizes: [u32; 3]| sizes.into_iter().take_while(|&size| size > 0).collect::<Vec<_>>();
        let (mut launch, mut views, mut places) =
            (run::Launch::new(&used(given.grid), &used(given.block)), Vec::new(), Vec::new());
        launch.lds = given.lds;
        for position in 0..given.count {
            // SAFETY: the caller's promise.
            let Argument { kind, data, size } = unsafe { given.arguments.add(position).read() };
            // SAFETY: the caller's promise.
            let content = || unsafe { bytes(data, size) };
            let kinds = [WAVELENS_ARGUMENT_VALUE, WAVELENS_ARGUMENT_BUFFER, WAVELENS_ARGUMENT_LOCAL].map(|it| (it, it));
            launch.push(match choose("kind of argument", kind, &kinds)? {
                WAVELENS_ARGUMENT_VALUE => run::Argument::Bytes(content()?.into()),
                WAVELENS_ARGUMENT_LOCAL => run::Argument::Local(size.try_into().unwrap_or(u32::MAX)),
                _ => {
                    let start = data.expose_provenance();
                    views.push((position.to_string(), start..start + content()?.len()));
                    places.push(position);
                    run::Argument::Null
                }
            });
        }
        let mut starts = Vec::new();
        let pointers = launch.add_views(&views, |range| {
            let start = ptr::with_exposed_provenance_mut::<u8>(range.start);
            starts.push(start);
            // SAFETY: each of these bytes lies in one of the caller's buffers.
            Buffer::of(unsafe { bytes(start.cast(), range.len()) }.unwrap_or_default())
        })?;
        places.into_iter().zip(pointers).for_each(|(position, pointer)| launch.arguments[position] = pointer);

        // SAFETY: the caller's promise.
        let kernel = (!given.kernel.is_null()).then(|| Pattern::new(&unsafe { text(given.kernel) }));
        let options = wavelens::ReadOptions {
            kernel,
            threads: NonZero::new(given.threads.max(1) as usize),
            ..context.read_options()
        };
        let run = wavelens::Code::of_input(input, options).run(&mut launch)?;
        for (start, (_, buffer)) in
            starts.into_iter().zip(&launch.buffers).filter(|(_, (_, it))| it.is_written() && !it.bytes().is_empty())
        {
            // SAFETY: the buffer was copied from there, and the caller lets the kernel write it.
            unsafe { start.copy_from_nonoverlapping(buffer.bytes().as_ptr(), buffer.bytes().len()) };
        }
        let found: Vec<_> =
            run.findings.into_iter().map(|it| (it.function.unwrap_or_default(), it.diagnostic)).collect();
        Ok(hand_out(&found))
    })
}
