//! How many waves of a kernel fit on a SIMD.

use std::fmt;

use wavelens_base::listed;
use wavelens_isa::Target;
use wavelens_object::Function;
use wavelens_object::code_object::Resources;
use wavelens_object::descriptor::{Descriptor, Field};

const LARGEST_WORKGROUP: u32 = 1024;
/// Each work-group of several waves takes one of a compute unit's barriers.
const BARRIERS_PER_UNIT: u32 = 16;

listed! {
    /// Something that waves share, and that can run out.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Resource {
        /// VGPRs, together with the AGPRs where the two share a file.
        Vgprs,
        /// AGPRs, where they have a file of their own.
        Agprs,
        /// SGPRs.
        Sgprs,
        /// Bytes of LDS.
        Lds,
        /// Registers that the descriptor allocates and the code does not use. A compiler adds them where LDS or an
        /// attribute allows no more waves anyway.
        Allocation,
        /// The wave slots and barriers that whole work-groups take.
        Workgroup,
    }
}

impl Resource {
    /// Its name in `ls`, as text and in JSON.
    pub fn name(self) -> &'static str {
        ["vgprs", "agprs", "sgprs", "lds", "allocation", "workgroup"][self as usize]
    }
}

/// What a kernel must give up of one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Saving {
    /// Of which.
    pub resource: Resource,
    /// How many registers or bytes.
    pub fewer: u32,
}

/// The waves of a kernel that a SIMD holds at once, and why there are no more. It prints as a sentence.
///
/// ```
/// # use wavelens_object::Input;
/// # use wavelens_analysis::Occupancy;
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco");
/// let object = Input::open(path)?.code_objects(Default::default()).next().unwrap()?;
/// let kernel = object.kernels().next().unwrap();
/// let occupancy = Occupancy::of(kernel, &object.resources(kernel)).unwrap();
/// assert_eq!(occupancy.to_string(), "16 of 16 waves per SIMD");
/// # Ok::<(), wavelens_base::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// Waves for each SIMD; 0 if the kernel cannot be launched so.
    pub waves: u32,
    /// The most that the processor holds.
    pub most: u32,
    /// Whether the kernel uses LDS whose size only a launch decides, so that fewer waves may fit.
    pub is_ceiling: bool,
    demand: Demand,
}

impl Occupancy {
    /// That of a kernel or a shader; `None` where the file does not say how many registers it takes.
    pub fn of(function: &Function, resources: &Resources) -> Option<Occupancy> {
        let stated = Occupancy::as_stated(function, resources)?;
        let is_open = resources.launch.lds.is_none() && function.descriptor().is_some();
        let is_ceiling = is_open && (resources.has_dynamic_lds || function.uses_lds_from(resources.lds.unwrap_or(0)));
        Some(Occupancy { is_ceiling, ..stated })
    }

    /// The same without a look at the code, and so never [a ceiling](Occupancy::is_ceiling).
    #[doc(hidden)]
    pub fn as_stated(function: &Function, resources: &Resources) -> Option<Occupancy> {
        let demand = Demand::of(function.target, function.descriptor(), resources)?;
        let waves = Resource::ALL.into_iter().map(|resource| demand.waves(resource)).min()?;
        Some(Occupancy { waves, most: function.target.processor.max_waves(), is_ceiling: false, demand })
    }

    /// The resources that allow no more waves than there are; none if the SIMD is full.
    pub fn limits(&self) -> impl Iterator<Item = Resource> + use<> {
        let Occupancy { waves, most, demand, .. } = *self;
        Resource::ALL.into_iter().filter(move |&resource| {
            // What is counted in work-groups is to blame only if it allows fewer than would fit without it.
            let is_in_groups = resource == Resource::Lds || demand.is_size_fixed && resource != Resource::Workgroup;
            let is_own = !is_in_groups || demand.waves(Resource::Workgroup) > waves;
            waves < most && demand.waves(resource) == waves && is_own
        })
    }

    /// The least that must go, all of it together, for more waves to fit. Empty if no saving would help. It takes
    /// [`Resource::Allocation`] to go as a whole, so that has no figure.
    pub fn savings(&self) -> impl Iterator<Item = Saving> + use<> {
        let Occupancy { waves, demand, .. } = *self;
        let can_gain = demand.waves(Resource::Workgroup) > waves;
        self.limits().filter(move |&resource| can_gain && resource != Resource::Allocation).map(move |resource| {
            let (mut enough, mut too_much) = (0, demand.amount(resource));
            while too_much - enough > 1 {
                let middle = enough.midpoint(too_much);
                *(if demand.waves_with(resource, middle) > waves { &mut enough } else { &mut too_much }) = middle;
            }
            Saving { resource, fewer: demand.amount(resource) - enough }
        })
    }

    /// The waves that there would be after the [savings](Occupancy::savings).
    pub fn waves_after_savings(&self) -> u32 {
        let mut demand = self.demand;
        if self.limits().any(|resource| resource == Resource::Allocation) {
            demand.allocated = [0; 2];
        }
        self.savings().for_each(|saving| demand.amounts[saving.resource as usize] -= saving.fewer);
        Resource::ALL.into_iter().map(|resource| demand.waves(resource)).fold(self.most, u32::min)
    }
}

impl fmt::Display for Occupancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_ceiling {
            return self.describe(f);
        }
        f.write_str("at most ")?;
        self.describe(f)?;
        f.write_str(". That is a ceiling: the launch adds LDS, and `--lds` says how much")
    }
}

impl Occupancy {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} waves per SIMD", self.waves, self.most)?;
        f.write_str(if self.waves == 0 { ", so the launch fails" } else { "" })?;
        if self.limits().any(|resource| resource == Resource::Workgroup) {
            return f.write_str(", limited by the size of a work-group");
        }
        for (place, Saving { resource, fewer }) in self.savings().enumerate() {
            let plural = if fewer == 1 { "" } else { "s" };
            write!(f, "{} {fewer} ", if place == 0 { ";" } else { " and" })?;
            match resource {
                Resource::Vgprs if self.demand.shares_agprs => write!(f, "VGPR{plural} or AGPR{plural}"),
                Resource::Vgprs => write!(f, "VGPR{plural}"),
                Resource::Agprs => write!(f, "AGPR{plural}"),
                Resource::Sgprs => write!(f, "SGPR{plural}"),
                Resource::Lds | Resource::Allocation | Resource::Workgroup => write!(f, "byte{plural} of LDS"),
            }?;
        }
        let verb = if self.is_ceiling { "could" } else { "would" };
        let (after, tight) = (self.waves_after_savings(), "a descriptor that allocates only the registers in use");
        match (self.savings().next().is_some(), self.limits().any(|resource| resource == Resource::Allocation)) {
            (true, false) => write!(f, " fewer {verb} give {after}"),
            (true, true) => write!(f, " fewer {verb} give {after}, with {tight}"),
            (false, true) => write!(f, "; {tight} {verb} give {after}"),
            (false, false) => Ok(()),
        }
    }
}

/// What one wave and its work-group ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Demand {
    target: Target,
    /// By [`Resource`]; the last is the most lanes in a work-group.
    amounts: [u32; Resource::ALL.len()],
    /// The VGPRs and the SGPRs that the descriptor asks for, where that is more than the code needs; else 0.
    allocated: [u32; 2],
    is_size_fixed: bool,
    /// Whether the kernel takes work-groups of that size.
    takes_size: bool,
    shares_agprs: bool,
    /// The compute units that a work-group may spread over.
    units: u32,
}

impl Demand {
    fn of(target: Target, descriptor: Option<Descriptor>, resources: &Resources) -> Option<Demand> {
        let (mut vgprs, mut agprs) = (resources.vgprs?, resources.agprs.unwrap_or(0));
        let shares_agprs = target.processor.has_accum_offset() && agprs > 0;
        if shares_agprs {
            (vgprs, agprs) = (vgprs.saturating_add(agprs), 0);
        }
        let (sgprs, mut allocated) = (resources.sgprs.unwrap_or(0), [0; 2]);
        // A shader's work-groups are the driver's choice, so only its registers count.
        let (mut lds, mut lanes, mut units, mut takes_size) = (0, 1, 1, true);
        if let Some(descriptor) = descriptor {
            // A descriptor counts in blocks, and may ask for more of them than the code uses.
            let (least_vgprs, least_sgprs) = descriptor.least_registers();
            if vgprs.max(agprs) < least_vgprs {
                allocated[0] = descriptor.vgprs();
            }
            if sgprs < least_sgprs {
                allocated[1] = least_sgprs;
            }
            agprs = agprs.min(descriptor.vgprs());
            lds = resources.total_lds().unwrap_or(0);
            lanes = resources.workgroup_size.unwrap_or(LARGEST_WORKGROUP).clamp(1, LARGEST_WORKGROUP);
            if let Some(block) = resources.launch.block {
                takes_size = block == lanes || block < lanes && !resources.is_workgroup_size_fixed;
                lanes = block.clamp(1, LARGEST_WORKGROUP);
            }
            units += descriptor.get(Field::WgpMode);
        }
        let is_size_fixed = resources.is_workgroup_size_fixed || resources.launch.block.is_some();
        let amounts = [vgprs, agprs, sgprs, lds, 0, lanes];
        Some(Demand { target, amounts, allocated, is_size_fixed, takes_size, shares_agprs, units })
    }

    fn amount(&self, resource: Resource) -> u32 {
        self.amounts[resource as usize]
    }

    fn waves(&self, resource: Resource) -> u32 {
        self.waves_with(resource, self.amount(resource))
    }

    /// The waves that a resource allows if the kernel takes `amount` of it.
    fn waves_with(&self, resource: Resource, amount: u32) -> u32 {
        let processor = self.target.processor;
        let shares = |file: u32, granule: u32| file / granule / amount.div_ceil(granule).max(1);
        let halves = 64 / self.target.wave.lanes();
        let waves = match resource {
            Resource::Vgprs | Resource::Agprs => {
                self.in_whole_groups(shares(halves * processor.vgpr_file(), halves * processor.vgpr_granule()))
            }
            Resource::Sgprs if processor.sgpr_file() == 0 => u32::MAX,
            Resource::Sgprs => self.in_whole_groups(
                shares(processor.sgpr_file(), processor.sgpr_step()).max(processor.sgpr_fewest_waves()),
            ),
            Resource::Lds if amount > processor.lds_per_unit() => 0,
            Resource::Lds if amount > 0 => {
                self.waves_of_groups(shares(self.units * processor.lds_per_unit(), processor.lds_granule()))
            }
            Resource::Allocation if self.allocated == [0; 2] => u32::MAX,
            Resource::Allocation => self
                .waves_with(Resource::Vgprs, self.allocated[0])
                .min(self.waves_with(Resource::Sgprs, self.allocated[1])),
            Resource::Workgroup if !self.takes_size => 0,
            Resource::Lds | Resource::Workgroup => self.waves_of_groups(u32::MAX),
        };
        waves.min(processor.max_waves())
    }

    /// A work-group starts only when all of its waves fit.
    fn in_whole_groups(&self, waves: u32) -> u32 {
        let (waves, simds) = (waves.max(1), self.units * self.target.processor.simds_per_unit());
        let size = self.amount(Resource::Workgroup).div_ceil(self.target.wave.lanes());
        if self.is_size_fixed { self.waves_of_groups(waves * simds / size) } else { waves }
    }

    /// The waves of the fullest SIMD when at most `groups` work-groups share the compute units.
    fn waves_of_groups(&self, groups: u32) -> u32 {
        let simds = self.units * self.target.processor.simds_per_unit();
        let slots = simds * self.target.processor.max_waves();
        let resident = |size: u32| {
            let barriers = if size == 1 { u32::MAX } else { self.units * BARRIERS_PER_UNIT };
            size * groups.min(slots / size).min(barriers)
        };
        let largest = self.amount(Resource::Workgroup).div_ceil(self.target.wave.lanes());
        let mut waves = resident(largest);
        // Where the size is open, clang also tries the most groups that fit, each as large as the slots allow.
        if !self.is_size_fixed && resident(1) > waves {
            waves = resident(1) * largest.min(slots / resident(1));
        }
        waves.div_ceil(simds)
    }
}
