//! What a kernel takes of the GPU: registers, LDS and scratch.

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavelens_base::{Error, Result};
use wavelens_isa::{Setting, Target, Wave};

use super::lds::Callees;
use super::{Abi, CodeObject, Function, FunctionKind, LaunchSize, Note, named_registers};
use crate::descriptor::{Field, KernelCode};
use crate::metadata::{self, Value};

/// What a kernel or shader takes; `None` where the file does not say.
///
/// Sizes are the metadata's, with which HIP launches a kernel, and else the descriptor's. Register counts are the
/// metadata's, which are exact, as far as the descriptor allocates them. Those that lie far below the
/// descriptor's are raised to what the code uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// VGPRs, without the AGPRs.
    pub vgprs: Option<u32>,
    /// AGPRs.
    pub agprs: Option<u32>,
    /// SGPRs, with vcc and the other special ones.
    pub sgprs: Option<u32>,
    /// Bytes of LDS for each work-group, without what a dispatch adds.
    pub lds: Option<u32>,
    /// Bytes of scratch for each lane.
    pub scratch: Option<u32>,
    /// Bytes of arguments, as the metadata states them.
    pub arguments: Option<u32>,
    /// How many VGPRs the compiler spilled.
    pub vgpr_spills: Option<u32>,
    /// How many SGPRs the compiler spilled.
    pub sgpr_spills: Option<u32>,
    /// The most lanes in a work-group.
    pub workgroup_size: Option<u32>,
    /// Whether every work-group has just that many.
    pub is_workgroup_size_fixed: bool,
    /// Whether the metadata, or a function that it calls, shows that a launch adds LDS.
    pub has_dynamic_lds: bool,
    /// What is known of its launch.
    pub launch: LaunchSize,
    pub(super) wave: Option<Wave>,
}

impl Resources {
    /// Bytes of LDS for each work-group, with what a launch is known to add.
    pub fn total_lds(&self) -> Option<u32> {
        Some(self.lds?.saturating_add(self.launch.lds.unwrap_or(0)))
    }

    /// Spills of both kinds.
    pub fn spills(&self) -> Option<u32> {
        self.vgpr_spills.into_iter().chain(self.sgpr_spills).reduce(u32::saturating_add)
    }
}

/// What the metadata says, by the name of the function.
#[derive(Debug, Default)]
pub(super) struct Records {
    /// With the entry of `amdhsa.kernels`.
    by_name: FxHashMap<Bytes, (Resources, Bytes)>,
    fault: Option<(u64, String)>,
}

impl Records {
    pub fn of(&self, function: &Function) -> Option<&Resources> {
        Some(&self.by_name.get(&function.name)?.0)
    }

    pub fn entry_of(&self, function: &Function) -> Option<&[u8]> {
        Some(&self.by_name.get(&function.name)?.1)
    }

    fn read_hsa(&mut self, object: &CodeObject, note: Note) -> Result<(), metadata::Error> {
        let kernels = metadata::kernels(note.data)?.kernels;
        // Searching for these kinds of argument spares reading each one.
        let dynamic = ["hidden_dynamic_lds_size", "dynamic_shared_pointer"].map(memchr::memmem::Finder::new);
        self.by_name.extend(kernels.iter().map(|kernel| {
            let resources = Resources {
                vgprs: kernel.vgpr_count,
                agprs: kernel.agpr_count,
                sgprs: kernel.sgpr_count,
                lds: kernel.group_segment_fixed_size,
                scratch: kernel.private_segment_fixed_size,
                arguments: kernel.kernarg_segment_size,
                vgpr_spills: kernel.vgpr_spill_count,
                sgpr_spills: kernel.sgpr_spill_count,
                workgroup_size: kernel.max_flat_workgroup_size,
                is_workgroup_size_fixed: kernel.has_reqd_workgroup_size,
                has_dynamic_lds: dynamic.iter().any(|kind| kind.find(kernel.entry).is_some()),
                ..Resources::default()
            };
            let name = kernel.symbol.strip_suffix(b".kd").unwrap_or(kernel.name);
            (object.bytes().slice_ref(name), (resources, object.bytes().slice_ref(kernel.entry)))
        }));
        Ok(())
    }

    fn read_pal(&mut self, note: Note) -> Result<(), metadata::Error> {
        let root = Value::read(note.data)?;
        for pipeline in root.get("amdpal.pipelines").map_or(&[][..], Value::items) {
            let entries = |key| pipeline.get(key).map_or(&[][..], Value::entries);
            for (stage, facts) in entries(".hardware_stages") {
                let usual = format!("_amdgpu_{}_main", stage.as_str().unwrap_or_default().trim_start_matches('.'));
                let symbol = [".entry_point_symbol", ".entry_point"].iter().find_map(|key| facts.get(key)?.as_str());
                // Newer compilers write a word of their own as the entry point, and keep the usual symbol.
                for name in symbol.map(String::from).into_iter().chain([usual]) {
                    self.by_name.insert(name.into(), (pal_resources(facts), Bytes::new()));
                }
            }
            for (name, facts) in entries(".shader_functions") {
                self.by_name
                    .insert(name.as_str().unwrap_or_default().to_owned().into(), (pal_resources(facts), Bytes::new()));
            }
        }
        Ok(())
    }
}

fn pal_resources(facts: &Value) -> Resources {
    let number = |key| facts.get(key)?.as_u64()?.try_into().ok();
    Resources {
        vgprs: number(".vgpr_count"),
        agprs: number(".agpr_count"),
        sgprs: number(".sgpr_count"),
        lds: number(".lds_size"),
        scratch: number(".scratch_memory_size").or(number(".stack_frame_size_in_bytes")),
        wave: number(".wavefront_size").and_then(Wave::from_lanes),
        ..Resources::default()
    }
}

impl CodeObject {
    pub(super) fn records(&self) -> &Records {
        self.0.derived.records.get_or_init(|| {
            let mut records = Records::default();
            for note in self.notes().filter(Note::is_metadata) {
                let read = if self.abi() == Abi::Pal { records.read_pal(note) } else { records.read_hsa(self, note) };
                if let Err(fault) = read {
                    let start = note.data.as_ptr().addr() - self.bytes().as_ptr().addr();
                    records.fault = Some(((start + fault.offset) as u64, fault.message));
                }
            }
            records
        })
    }

    /// Fails if the metadata is damaged. [`CodeObject::resources`] then has only what the descriptors say.
    pub fn check_metadata(&self) -> Result<()> {
        let Some((offset, cause)) = &self.records().fault else { return Ok(()) };
        Err(self.origin().blame(Error::damaged(cause).at(*offset)))
    }

    /// The target for which a kernel's registers were allocated. Before code object version 4, code that does not ask
    /// for xnack runs without it, and keeps no SGPRs for it.
    pub fn allocation_target(&self, kernel: &Function) -> Target {
        let is_off = matches!(self.abi(), Abi::Hsa(..4)) && kernel.target.xnack == Setting::Any;
        Target { xnack: if is_off { Setting::Off } else { kernel.target.xnack }, ..kernel.target }
    }

    /// What one of its functions takes.
    pub fn resources(&self, function: &Function) -> Resources {
        let mut resources = self.stated_resources(function);
        let Some(descriptor) = function.descriptor() else { return resources };
        let (least_vectors, least_sgprs) = descriptor.least_registers();
        let is_low = |count: Option<u32>, least: u32| count.is_some_and(|count| count < least.max(1));
        if is_low(resources.vgprs, least_vectors) || is_low(resources.sgprs, least_sgprs) {
            let named = named_registers::of(function);
            let (vectors, sgprs) = descriptor.totals(named, self.allocation_target(function));
            resources.vgprs = resources.vgprs.map(|stated| stated.max(vectors));
            // Compilers differ in the special registers that they count.
            resources.sgprs = resources.sgprs.map(|stated| if stated < named.sgprs { sgprs } else { stated });
        }
        let vectors = resources.vgprs.map_or(descriptor.vgprs(), |used| used.min(descriptor.vgprs()));
        let vgprs = descriptor.accum_offset().map_or(vectors, |split| split.min(vectors));
        let lds = resources.lds.unwrap_or(descriptor.get(Field::LdsSize));
        Resources {
            vgprs: Some(vgprs),
            agprs: descriptor.accum_offset().map(|_| vectors - vgprs).or(resources.agprs),
            sgprs: resources.sgprs.into_iter().chain(descriptor.sgprs()).min(),
            lds: Some(lds),
            scratch: resources.scratch.or(Some(descriptor.get(Field::ScratchSize))),
            has_dynamic_lds: resources.has_dynamic_lds
                || self.remembered(Callees::of).use_lds_from(self, function, lds),
            launch: self.launch_size(),
            ..resources
        }
    }

    /// What the metadata alone says of a function. `vgprs` takes in the AGPRs where the two share a file.
    #[doc(hidden)]
    pub fn stated_resources(&self, function: &Function) -> Resources {
        let mut resources = self.records().of(function).copied().unwrap_or_default();
        if let FunctionKind::Kernel { descriptor: bytes, .. } = &function.kind
            && let Some(header) = KernelCode::read(bytes, function.target.processor)
        {
            let count = |name| header.get(name).map(|count| count as u32).filter(|&count| count > 0);
            (resources.vgprs, resources.sgprs) = (count("workitem_vgpr_count"), count("wavefront_sgpr_count"));
        }
        resources
    }
}
