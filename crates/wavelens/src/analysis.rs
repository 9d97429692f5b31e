//! What a kernel's author asks of compiled code: which registers are live, how many waves fit, and what it is made of.
//!
//! [`Occupancy`], [`Liveness`] and [`Mix`] hold the results. [`Liveness`] also gives the registers that are live at an
//! instruction, the writes that a read may see, and the reads that see a write. [`Insights`] adds all of it to a listing.
//! [`loops_of`] gives the [`Cost`] of each loop, [`Origins`] the loads of arguments, and [`Call::all_in`] who calls whom.
//!
//! ```
//! use wavelens::analysis::{Liveness, Occupancy};
//! use wavelens::flow::Graph;
//! use wavelens::isa::File;
//! use wavelens::{Input, Options};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
//! let object = Input::open("examples/saxpy.hsaco")?.code_objects(Options::default()).next().unwrap()?;
//! let kernel = object.kernels().next().unwrap();
//! assert_eq!(Occupancy::of(kernel, &object.resources(kernel)).unwrap().waves, 16);
//!
//! let liveness = Liveness::of(&object, kernel, &Graph::of(kernel));
//! assert_eq!(liveness.peak(File::Vector).unwrap().registers, 4);
//! # Ok::<(), wavelens::Error>(())
//! ```

pub use wavelens_analysis::{
    ArgumentLoad, Call, Callee, Cost, Costs, Cycles, Kind, Liveness, LoopCost, Mix, Occupancy, Origins, Peak, Pressure,
    Resource, Saving, Spill,
};
pub use wavelens_views::inventory::loops_of;
pub use wavelens_views::listing::Insights;
