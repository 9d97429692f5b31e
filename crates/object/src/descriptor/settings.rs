//! Between a descriptor's bits and the directives of an `.amdhsa_kernel` block, both ways.

use std::fmt;

use wavelens_isa::{Processor, Setting, Target, Wave, nearest};

use super::fields::{Kind, Row, all_rows, rows};
use super::{Descriptor, Field, SGPR_BLOCK};

/// What processors with the SGPR initialisation fault must ask for.
const INIT_BUG_SGPRS: u32 = 96;

/// The directives of one `.amdhsa_kernel` block, with their values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    target: Target,
    values: [Option<u32>; Field::COUNT],
}

/// Why directives give no descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The field whose directive is wrong or missing.
    pub field: Field,
    /// What is the matter.
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

/// How many SGPRs past the numbered ones a wave needs for the special registers that it uses.
pub fn extra_sgprs(processor: Processor, vcc: bool, flat_scratch: bool, xnack_mask: bool) -> u32 {
    let flat_scratch = flat_scratch || processor.has_hardware_scratch_setup();
    (2 * u32::from(vcc))
        .max(processor.xnack_mask_sgprs() * u32::from(xnack_mask))
        .max(processor.flat_scratch_sgprs() * u32::from(flat_scratch))
}

impl Field {
    /// The field that a directive sets, or what to say if the processor has no such directive.
    pub fn find(directive: &str, processor: Processor) -> Result<Field, String> {
        let named = |row: &&Row| row.directive.eq_ignore_ascii_case(directive);
        if let Some(row) = all_rows().filter(named).find(|row| (row.exists)(processor)) {
            return Ok(row.field);
        }
        let near = || nearest(directive, rows(processor).map(|row| row.directive), 1).pop();
        let (problem, instead) = match all_rows().find(named) {
            Some(row) => (format!("{processor} has no `{directive}`"), row.field.directive(processor)),
            None => (format!("`{}` is no directive of a kernel descriptor", directive.escape_debug()), near()),
        };
        Err(instead.map_or(problem.clone(), |instead| format!("{problem}; did you mean `{instead}`?")))
    }
}

impl Settings {
    /// No directive yet.
    pub fn new(target: Target) -> Settings {
        Settings { target, values: [None; Field::COUNT] }
    }

    /// Directives that build this very descriptor, but for its entry offset. LLVM's are all there, and
    /// those of wavelens only where they are needed.
    pub fn of(descriptor: &Descriptor, target: Target) -> Settings {
        let processor = descriptor.processor;
        let mut settings = Settings::new(Target { processor, ..target });
        for row in rows(processor).filter(|row| row.width != 0 && row.field != Field::SgprBlocks) {
            settings.values[row.field as usize] = match row.field {
                Field::VgprBlocks => Some(descriptor.vgprs()),
                Field::AccumOffset => descriptor.accum_offset(),
                field => Some(descriptor.get(field)).filter(|&bits| row.is_llvm() || bits != 0),
            };
        }
        settings.choose_sgprs(descriptor);
        if settings.build().is_err() {
            settings.values[Field::Unchecked as usize] = Some(1);
        }
        settings
    }

    /// Names as many SGPRs as the descriptor's count allows.
    fn choose_sgprs(&mut self, descriptor: &Descriptor) {
        let (processor, blocks) = (self.target.processor, descriptor.get(Field::SgprBlocks));
        for flat_scratch in [descriptor.get(Field::FlatScratchInit), 1] {
            self.values[Field::ReserveFlatScratch as usize] =
                (processor.has_sgpr_allocation() && processor.has_flat_scratch_reservation()).then_some(flat_scratch);
            let allowed = descriptor.sgprs().map_or(u32::MAX, |total| total - self.extra_sgprs());
            self.values[Field::NextFreeSgpr as usize] = Some(allowed.min(self.nameable_sgprs()));
            if self.sgpr_blocks() == blocks {
                return;
            }
        }
        self.values[Field::SgprBlocks as usize] = Some(blocks);
    }

    /// Each directive that is set and its value, in the usual order. Those that LLVM lacks begin with `.wavelens_`.
    pub fn directives(&self) -> impl Iterator<Item = (&'static str, u32)> {
        rows(self.target.processor).filter_map(|row| Some((row.directive, self.get(row.field)?)))
    }

    /// The value of a field's directive, if it is set.
    pub fn get(&self, field: Field) -> Option<u32> {
        self.values[field as usize]
    }

    /// Sets a field's directive, if the value is in its range.
    pub fn set(&mut self, field: Field, value: i64) -> Result<(), Fault> {
        let processor = self.target.processor;
        let Some(row) = field.row(processor) else {
            return Err(Fault { field, message: format!("{processor} has no such field") });
        };
        let (least, most) = match field {
            Field::VgprBlocks | Field::NextFreeSgpr => (0, u16::MAX.into()),
            Field::AccumOffset => (4, 256),
            _ => (0, row.largest().max(1)),
        };
        match u32::try_from(value).ok().filter(|value| (least..=most).contains(value)) {
            None => Err(self.fault(field, format_args!("must be from {least} to {most}, not {value}"))),
            Some(bits) if row.kind == Kind::Rest && bits & !row.mask(processor) != 0 => {
                Err(self.fault(field, format_args!("may only set the bits {:#x}", row.mask(processor))))
            }
            bits => {
                self.values[field as usize] = bits;
                Ok(())
            }
        }
    }

    /// The descriptor, with an entry offset of 0.
    pub fn build(&self) -> Result<Descriptor, Fault> {
        let processor = self.target.processor;
        for field in [Field::VgprBlocks, Field::NextFreeSgpr, Field::AccumOffset] {
            if self.get(field).is_none() && field.row(processor).is_some() {
                return Err(self.fault(field, format_args!("is missing")));
            }
        }
        let mut descriptor = Descriptor { words: [0; 16], processor };
        for row in rows(processor) {
            let default = if let Kind::Bits(default) = row.kind { default } else { 0 };
            descriptor.words[row.word] |= (self.get(row.field).unwrap_or(default) & row.largest()) << row.shift;
        }
        descriptor.set(Field::Wave32, self.get(Field::Wave32).unwrap_or((self.target.wave == Wave::W32).into()));
        let vgpr_block = descriptor.vgpr_block();
        for (field, bits, unit) in [
            (Field::VgprBlocks, self.value(Field::VgprBlocks).max(1).div_ceil(vgpr_block) - 1, vgpr_block),
            (Field::SgprBlocks, self.get(Field::SgprBlocks).unwrap_or(self.sgpr_blocks()), SGPR_BLOCK),
            (Field::AccumOffset, (self.value(Field::AccumOffset) / 4).saturating_sub(1), 4),
            (Field::UserSgprCount, self.user_sgprs(), 1),
        ] {
            descriptor.set(field, bits);
            if let Some(row) = field.row(processor).filter(|row| bits > row.largest()) {
                let field = if field == Field::SgprBlocks { Field::NextFreeSgpr } else { field };
                let most = row.largest() * unit + if unit == 1 { 0 } else { unit };
                return Err(self.fault(field, format_args!("asks for more than {most} registers")));
            }
        }
        if self.value(Field::Unchecked) == 0 {
            self.check(&descriptor)?;
        }
        Ok(descriptor)
    }

    /// The rules that hold between directives.
    fn check(&self, descriptor: &Descriptor) -> Result<(), Fault> {
        use Field::*;
        let processor = self.target.processor;
        let require =
            |holds: bool, field, rule: fmt::Arguments| if holds { Ok(()) } else { Err(self.fault(field, rule)) };

        let (most, implied) = (self.nameable_sgprs(), self.implied_user_sgprs());
        let fits = !processor.has_sgpr_allocation() || self.numbered_sgprs() <= most;
        require(fits, NextFreeSgpr, format_args!("may be at most {most} on {processor}"))?;
        require(self.user_sgprs() >= implied, UserSgprCount, format_args!("is below the {implied} that are enabled"))?;
        let xnack = u32::from(self.uses_xnack_mask());
        let agrees = self.get(ReserveXnackMask).is_none_or(|value| value == xnack);
        require(agrees, ReserveXnackMask, format_args!("must be {xnack} for {}", self.target))?;

        let (preloaded, most, size) = (self.value(PreloadLength), processor.max_user_sgprs(), self.value(KernargSize));
        require(preloaded <= most, PreloadLength, format_args!("may be at most {most}"))?;
        let inside = preloaded == 0 || size == 0 || 4 * (preloaded + self.value(PreloadOffset)) <= size;
        require(inside, PreloadLength, format_args!("reaches past the {size} bytes of arguments"))?;

        let (split, vgprs) = (self.value(AccumOffset), self.value(VgprBlocks).max(1).next_multiple_of(4));
        require(split % 4 == 0, AccumOffset, format_args!("must be a multiple of 4"))?;
        require(
            split <= vgprs,
            AccumOffset,
            format_args!("is past the {vgprs} registers of `.amdhsa_next_free_vgpr`"),
        )?;
        let shared = self.value(SharedVgprs);
        require(shared == 0 || self.value(Wave32) == 0, SharedVgprs, format_args!("needs wave64"))?;
        require(2 * shared + descriptor.get(VgprBlocks) <= 63, SharedVgprs, format_args!("leaves too few VGPRs"))
    }

    fn value(&self, field: Field) -> u32 {
        self.get(field).unwrap_or(0)
    }

    fn implied_user_sgprs(&self) -> u32 {
        let each = |row: &Row| if let Kind::UserSgprs(count) = row.kind { count * self.value(row.field) } else { 0 };
        rows(self.target.processor).map(each).sum()
    }

    fn user_sgprs(&self) -> u32 {
        self.get(Field::UserSgprCount).unwrap_or_else(|| self.implied_user_sgprs())
    }

    fn numbered_sgprs(&self) -> u32 {
        let preloaded = if self.value(Field::PreloadLength) == 0 { 0 } else { self.user_sgprs() };
        self.value(Field::NextFreeSgpr).max(preloaded)
    }

    fn uses_xnack_mask(&self) -> bool {
        self.target.processor.has_xnack() && self.target.xnack != Setting::Off
    }

    fn extra_sgprs(&self) -> u32 {
        let reserved = |field| self.get(field) != Some(0);
        let (vcc, flat_scratch) = (reserved(Field::ReserveVcc), reserved(Field::ReserveFlatScratch));
        extra_sgprs(self.target.processor, vcc, flat_scratch, self.uses_xnack_mask())
    }

    fn nameable_sgprs(&self) -> u32 {
        match self.target.processor {
            processor if processor.has_sgpr_init_bug() => INIT_BUG_SGPRS - self.extra_sgprs(),
            processor if processor.has_reserved_sgprs_apart() => processor.sgpr_count(),
            processor => processor.sgpr_count() - self.extra_sgprs(),
        }
    }

    fn sgpr_blocks(&self) -> u32 {
        let total = match self.target.processor {
            processor if !processor.has_sgpr_allocation() => 0,
            processor if processor.has_sgpr_init_bug() => INIT_BUG_SGPRS,
            _ => self.numbered_sgprs() + self.extra_sgprs(),
        };
        total.max(1).div_ceil(SGPR_BLOCK) - 1
    }

    fn fault(&self, field: Field, rule: fmt::Arguments) -> Fault {
        Fault { field, message: format!("`{}` {rule}", field.directive(self.target.processor).unwrap_or_default()) }
    }
}
