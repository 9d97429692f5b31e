//! Runs a compute kernel on the CPU.
//!
//! ```
//! use wavelens::run::{Buffer, Launch};
//! use wavelens::select::Pattern;
//! use wavelens::{Code, ReadOptions};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco");
//! let mut launch = Launch::new(&[1], &[64]);
//! launch.push(2f32);
//! launch.push_buffer(Buffer::of(&[1f32, 2., 3.])?);
//! let y = launch.push_buffer(Buffer::of(&[10f32, 20., 30.])?);
//! launch.push(3u32);
//!
//! let options = ReadOptions { kernel: Some(Pattern::new("saxpy")), ..ReadOptions::default() };
//! let run = Code::open([path], options).run(&mut launch)?;
//! assert!(run.findings.is_empty());
//! assert_eq!(launch.buffer(y).values::<f32>(), [12., 24., 36.]);
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_emulator::observe::{
    Change as RegisterChange, Count, Counts, Place as LanePlace, Step as WaveStep, Store,
};
pub use wavelens_emulator::{Argument, Buffer, Element, Launch, Number, Plain, Progress, Tolerance, WaveId};
pub use wavelens_views::run::{Build, Counted, Difference, Mismatch as UnequalElement, Spot, StepWriter, Value};

pub use crate::jobs::{Compared, Kernel, Run};
