//! Instruction traces: what each instruction of a program cost on a GPU.
//!
//! [`Profile::of_capture`] and [`Profile::new`] give the figures as plain data: [`instructions`](Profile::instructions),
//! [`within`](Profile::within) one function, [`shaders`](Profile::shaders), [`problems`](Profile::problems) and
//! [`coverage`](Profile::coverage). A profile is also an [`Annotator`](crate::listing::Annotator). Traces are streamed, so
//! memory grows with the code that ran, and not with the length of the trace.
//!
//! ```no_run
//! use wavelens::trace::Profile;
//! use wavelens::{Input, Options};
//!
//! let profile = Profile::of_capture(&Input::open("frame.rgp")?, Options::default(), None)?;
//! for (site, figures) in profile.instructions() {
//!     println!("{:#x}: {} hits, {} cycles", site.address, figures.hits, figures.latency);
//! }
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_trace::{Coverage, Figures, Mismatch, Problem, Profile, Program, ShaderId, ShaderTime, Site, Trace};
pub use wavelens_views::profile::Summary;
