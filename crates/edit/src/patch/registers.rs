//! Finds the kernels that an edit takes past the registers that their descriptors allocate.

use wavelens_analysis::RegisterMention;
use wavelens_assembler::Assembly;
use wavelens_base::names::printable;
use wavelens_isa::{Diagnostic, File, Place};
use wavelens_object::CodeObject;
use wavelens_object::code_object::FunctionKind;
use wavelens_object::descriptor::KernelCode;

use super::kernels::{Edited, registers};

/// No processor allocates VGPRs in smaller steps.
const SMALLEST_BLOCK: u32 = 4;

/// A kernel that needs more registers of one file than it has.
pub struct Excess<'a> {
    edited: &'a Edited<'a>,
    highest: RegisterMention,
    allocated: u32,
}

/// A kernel that came with too few registers is left alone, unless the edit makes that worse.
pub fn excesses<'a>(edited: &'a Edited<'a>) -> impl Iterator<Item = Excess<'a>> {
    let Edited { target, descriptor, registers, before, .. } = edited;
    [File::Scalar, File::Vector, File::Accumulator].into_iter().filter_map(move |file| {
        let allocated = descriptor.allocation(file, *target, registers.uses_vcc);
        let highest = registers.of(file).filter(|highest| highest.operand.end() > allocated)?;
        let came_so = before.is_some_and(|(descriptor, registers)| {
            descriptor.allocation(file, *target, registers.uses_vcc) <= allocated
                && registers.of(file).is_some_and(|used| used.operand.end() >= highest.operand.end())
        });
        (!came_so).then_some(Excess { edited, highest, allocated })
    })
}

/// The errors for the shaders that have no descriptor, and now use more VGPRs than the pipeline's metadata gives them.
pub fn of_shaders(original: &CodeObject, new: &CodeObject) -> Vec<Diagnostic> {
    let vgprs = |object, shader| registers(object, shader).of(File::Vector).map_or(0, |highest| highest.operand.end());
    let shaders = new.functions().iter().filter(|function| function.is_entry() && function.descriptor().is_none());
    let excess = |shader| {
        let (stated, used) = (new.resources(shader).vgprs?, vgprs(new, shader));
        let before = original.functions().iter().find(|old| old.name == shader.name).map(|old| vgprs(original, old));
        let message = format!("`{}` uses {used} VGPRs, but its metadata gives it {stated}", printable(&shader.name));
        let help = "raise its `.vgpr_count`, and the count in its `PGM_RSRC1` register if the metadata has that";
        (used > stated.next_multiple_of(SMALLEST_BLOCK) && Some(used) > before)
            .then(|| Diagnostic::error("register-allocation", message).with_help(help))
    };
    shaders.filter_map(excess).collect()
}

impl Excess<'_> {
    /// The error, at the instruction's place in an assembly that has recorded its instructions.
    pub fn diagnostic(&self, object: &CodeObject, assembly: &Assembly) -> Diagnostic {
        let Excess { edited: Edited { kernel, descriptor, .. }, highest, allocated } = self;
        let (file, end) = (highest.operand.registers().file, highest.operand.end());
        let kind = match file {
            File::Scalar => "SGPRs",
            File::Vector => "VGPRs",
            _ => "AGPRs",
        };
        let message = format!(
            "{} is past the {allocated} {kind} that the descriptor of `{}` allocates",
            highest.operand.registers().name(kernel.target),
            printable(&kernel.name)
        );
        let has_header =
            matches!(&kernel.kind, FunctionKind::Kernel { descriptor, .. } if descriptor.len() == KernelCode::SIZE);
        let help = match (file, descriptor.accum_offset()) {
            (File::Scalar, _) if has_header => "raise `granulated_wavefront_sgpr_count`".into(),
            _ if has_header => "raise `granulated_workitem_vgpr_count`".into(),
            (File::Scalar, _) => format!("raise `.amdhsa_next_free_sgpr` to {end}"),
            (File::Vector, Some(split)) => {
                let new_split = end.next_multiple_of(4).max(split);
                let total = new_split + descriptor.vgprs().saturating_sub(split);
                format!(
                    "raise `.amdhsa_accum_offset` to {new_split} and `.amdhsa_next_free_vgpr` to {total}: the AGPRs \
                     follow the VGPRs in one allocation"
                )
            }
            (_, Some(split)) => {
                format!(
                    "raise `.amdhsa_next_free_vgpr` to {}: the AGPRs follow {split} VGPRs in one allocation",
                    split + end
                )
            }
            _ => format!("raise `.amdhsa_next_free_vgpr` to {end}"),
        };
        let sections = assembly.object.as_ref().map_or(&[][..], |object| &object.sections);
        let instruction = assembly.instructions.iter().find(|instruction| {
            let fragment = sections[instruction.section].fragment;
            let (section, start) = fragment.map_or((instruction.section, 0), |it| (it.section, it.offset));
            let (section, home) = (&sections[section], &object.sections()[highest.section]);
            section.address.unwrap_or(0).wrapping_add(start + instruction.offset) == highest.address
                && (object.is_linked() || *section.name == *home.name)
        });
        let place = instruction.map(|instruction| Place::Text(instruction.text.clone()));
        Diagnostic { place, ..Diagnostic::error("register-allocation", message).with_help(help) }
    }
}
