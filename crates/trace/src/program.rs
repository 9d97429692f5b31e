//! The code that a trace is held against, and where the GPU had it.

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavelens_base::names::{demangle, printable};
use wavelens_isa::{Instruction, Target};
use wavelens_object::container::{Origin, Pipeline};
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Function};

/// Addresses are compared in their low 40 bits: a driver may set the rest before the trace starts.
pub(super) const ADDRESS_MASK: u64 = (1 << 40) - 1;

/// The hardware stages that a draw starts, as their symbols name them.
pub(super) const GRAPHICS_STAGES: [&[u8]; 6] = [b"ls", b"hs", b"es", b"gs", b"vs", b"ps"];

/// One section of code.
#[derive(Debug)]
pub(super) struct Region {
    pub object: usize,
    pub section: usize,
    pub address: u64,
    pub code: Bytes,
    pub target: Target,
}

/// A region as the GPU had it: `bias` is added to its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mapping {
    pub region: usize,
    pub bias: Option<u64>,
}

/// A place where a wave may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Start {
    pub shader: ShaderId,
    pub mapping: Mapping,
    pub address: u64,
}

/// A function of a [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShaderId {
    /// Its object's index in [`Program::objects`].
    pub object: usize,
    /// Its index in [`CodeObject::functions`].
    pub function: usize,
}

/// An instruction of a [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    /// Its object's index in [`Program::objects`].
    pub object: usize,
    /// The index of its section.
    pub section: usize,
    /// Its address, as a listing shows it.
    pub address: u64,
}

/// A mapping's GPU addresses.
#[derive(Debug)]
struct Extent {
    start: u64,
    /// The furthest end of this extent and those that start before it: one address may have held several objects.
    reach: u64,
    mapping: Mapping,
}

/// All the code that waves may run.
#[derive(Debug, Default)]
pub struct Program {
    objects: Vec<CodeObject>,
    by_origin: FxHashMap<Origin, usize>,
    pub(super) regions: Vec<Region>,
    extents: Vec<Extent>,
    /// The kernels and compute shaders.
    pub(super) kernels: Vec<Start>,
    /// The graphics shaders, each with its index in [`GRAPHICS_STAGES`].
    pub(super) graphics: Vec<(Start, usize)>,
    /// Indices in `graphics`, by their pipeline's API hash and by what a register holds of their address.
    pub(super) by_api_hash: FxHashMap<u64, Vec<u32>>,
    pub(super) by_register: FxHashMap<u32, u32>,
}

impl Program {
    /// A capture's objects bring their load addresses. Where an object has none, a wave's kernel is sought among
    /// the chosen functions.
    pub fn new(selections: impl IntoIterator<Item = impl Into<Selection>>) -> Program {
        let mut program = Program::default();
        for Selection { object, chosen } in selections.into_iter().map(Into::into) {
            program.add(&object, chosen.as_deref());
            program.by_origin.insert(object.origin().clone(), program.objects.len());
            program.objects.push(object);
        }
        program.extents.sort_by_key(|extent| extent.start);
        let mut reach = 0;
        for extent in &mut program.extents {
            reach = extent.reach.max(reach);
            extent.reach = reach;
        }
        program
    }

    fn add(&mut self, object: &CodeObject, chosen: Option<&[usize]>) {
        let unknown = Pipeline::default();
        let pipeline = object.origin().pipeline().unwrap_or(&unknown);
        let has_entries = object.kernels().next().is_some();
        let mut mappings = Vec::new();
        let mut last_section = None;
        for (index, function) in object.functions().iter().enumerate() {
            if last_section.replace(function.section) != Some(function.section) {
                mappings = self.add_region(object, function.section, &pipeline.load_addresses);
            }
            let is_chosen = chosen.is_none_or(|chosen| chosen.binary_search(&index).is_ok());
            if has_entries && !function.is_entry() {
                continue;
            }
            let shader = ShaderId { object: self.objects.len(), function: index };
            for &mapping in mappings.iter().filter(|mapping| mapping.bias.is_some() || is_chosen) {
                let start = Start { shader, mapping, address: function.address };
                if let Some(stage) = graphics_stage(function) {
                    self.add_graphics(start, stage, &pipeline.api_hashes);
                } else {
                    self.kernels.extend(function.entries().map(|address| Start { address, ..start }));
                }
            }
        }
    }

    fn add_region(&mut self, object: &CodeObject, section: usize, addresses: &[u64]) -> Vec<Mapping> {
        let (address, code) = (object.sections()[section].address, object.sections()[section].data.clone());
        let (code, region) = (object.relocated(section, address, &code).unwrap_or(code), self.regions.len());
        let mut mappings: Vec<_> = addresses.iter().map(|&bias| Mapping { region, bias: Some(bias) }).collect();
        for (&mapping, &bias) in mappings.iter().zip(addresses) {
            let start = address.wrapping_add(bias) & ADDRESS_MASK;
            self.extents.push(Extent { start, reach: start + code.len() as u64, mapping });
        }
        mappings.extend(addresses.is_empty().then_some(Mapping { region, bias: None }));
        self.regions.push(Region { object: self.objects.len(), section, address, code, target: object.target() });
        mappings
    }

    fn add_graphics(&mut self, start: Start, stage: usize, api_hashes: &[u64]) {
        let index = self.graphics.len() as u32;
        self.graphics.push((start, stage));
        self.by_register.extend(start.mapping.bias.map(|bias| ((start.address.wrapping_add(bias) >> 8) as u32, index)));
        for &hash in api_hashes {
            self.by_api_hash.entry(hash).or_default().push(index);
        }
    }

    /// Its code objects, in the order in which they were given.
    pub fn objects(&self) -> &[CodeObject] {
        &self.objects
    }

    /// The index of the object that has the same origin as this one.
    pub fn index_of(&self, object: &CodeObject) -> Option<usize> {
        self.by_origin.get(object.origin()).copied()
    }

    /// One of its functions.
    pub fn function(&self, shader: ShaderId) -> &Function {
        &self.objects[shader.object].functions()[shader.function]
    }

    /// The function that holds an instruction.
    pub fn function_at(&self, Site { object, section, address }: Site) -> ShaderId {
        let functions = self.objects[object].functions();
        let after = functions.partition_point(|function| (function.section, function.address) <= (section, address));
        ShaderId { object, function: after.saturating_sub(1) }
    }

    /// What the code has at a site.
    pub fn instruction(&self, site: Site) -> Option<Instruction> {
        let (function, section) =
            (self.function(self.function_at(site)), &self.objects[site.object].sections()[site.section]);
        function.target.decode(section.data.get(usize::try_from(site.address.wrapping_sub(section.address)).ok()?..)?)
    }

    /// A function's name for a person, with its pipeline or its target where the program has several objects.
    pub fn name(&self, shader: ShaderId) -> String {
        let (function, object) = (self.function(shader), &self.objects[shader.object]);
        let name = demangle(&function.name).map_or_else(|| function.name.clone(), Bytes::from);
        let name = if name.is_empty() { "code".into() } else { printable(&name) };
        match object.origin().steps.last() {
            Some(step) if self.objects.len() > 1 => format!("{name} ({})", printable(step.part.to_string().as_bytes())),
            _ => name.into_owned(),
        }
    }

    /// Such as `0x1738 in scale`.
    pub fn describe(&self, site: Site) -> String {
        format!("{:#x} in {}", site.address, self.name(self.function_at(site)))
    }

    pub(super) fn is_kernel(&self, shader: ShaderId) -> bool {
        graphics_stage(self.function(shader)).is_none()
    }

    pub(super) fn site(&self, region: usize, address: u64) -> Site {
        let Region { object, section, .. } = self.regions[region];
        Site { object, section, address }
    }

    /// A GPU address as an address of the mapping's region, if it lies there.
    pub(super) fn address_in(&self, mapping: Mapping, gpu_address: u64) -> Option<u64> {
        let region = &self.regions[mapping.region];
        let offset = gpu_address.wrapping_sub(mapping.bias?).wrapping_sub(region.address) & ADDRESS_MASK;
        (offset < region.code.len() as u64).then(|| region.address.wrapping_add(offset))
    }

    /// Each place in loaded code that had this GPU address.
    pub(super) fn starts_at(&self, gpu_address: u64) -> impl Iterator<Item = Start> {
        let low = gpu_address & ADDRESS_MASK;
        let before = &self.extents[..self.extents.partition_point(|extent| extent.start <= low)];
        before.iter().rev().take_while(move |extent| extent.reach > low).filter_map(
            move |&Extent { mapping, .. }| {
                let address = self.address_in(mapping, gpu_address)?;
                Some(Start { shader: self.function_at(self.site(mapping.region, address)), mapping, address })
            },
        )
    }
}

fn graphics_stage(function: &Function) -> Option<usize> {
    let stage = function.name.strip_prefix(b"_amdgpu_")?.strip_suffix(b"_main")?;
    GRAPHICS_STAGES.iter().position(|&known| known == stage)
}
