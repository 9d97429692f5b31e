//! The blocks that describe a kernel: `.amdhsa_kernel` and `.amd_kernel_code_t`.

use std::sync::Arc;

use object::elf;
use rustc_hash::FxHashMap;
use wavelens_isa::{Severity, Target, Wave};
use wavelens_object::descriptor::{Descriptor, Fault, Field, KernelCode, Settings};

use super::Statement;
use crate::cursor::{Cursor, shown};
use crate::expression::{Expression, Operator};
use crate::object::RelocationKind;
use crate::pass::Pass;
use crate::symbols::{Definition, Failure, Point, SymbolId};
use crate::{Explain, Outcome, Span, error};

#[derive(Default)]
pub struct Kernels {
    open: Option<Kernel>,
    /// Those with a directive that names a later symbol, and where their descriptors are.
    deferred: Vec<(Kernel, Point)>,
    /// Each kernel and its descriptor.
    closed: Vec<[SymbolId; 2]>,
    /// The wave sizes that descriptors state.
    waves: FxHashMap<Arc<[u8]>, Wave>,
}

struct Kernel {
    symbol: SymbolId,
    target: Target,
    span: Span,
    fields: Vec<(Field, Expression, Span)>,
    /// Where its code starts, if not at its symbol.
    entry: Option<Expression>,
}

impl Kernels {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn finish(&mut self) -> Outcome {
        self.open
            .take()
            .map_or(Ok(()), |open| Err(error("unclosed-block", &open.span, "no `.end_amdhsa_kernel` closes this")))
    }

    fn current(&mut self, span: &Span) -> Outcome<&mut Kernel> {
        self.open.as_mut().ok_or_else(|| error("unclosed-block", span, "no `.amdhsa_kernel` comes before this"))
    }
}

impl Pass<'_> {
    pub(super) fn open_kernel(&mut self, s: Statement) -> Outcome {
        let (unclosed, target, symbol) =
            (self.kernels.finish(), self.target(s.span)?, self.symbols.named(&s.cursor.name()?));
        self.kernels.open = Some(Kernel { symbol, target, span: s.span.clone(), fields: Vec::new(), entry: None });
        unclosed
    }

    pub(super) fn kernel_field(&mut self, name: &str, cursor: &mut Cursor, span: &Span) -> Outcome {
        let processor = self.kernels.current(span)?.target.processor;
        let field =
            Field::find(name, processor).map_err(|fault| error("descriptor", &cursor.since(span.start), fault))?;
        let (value, _) = self.expression(cursor)?;
        let kernel = self.kernels.current(span)?;
        if let Some((.., first)) = kernel.fields.iter().find(|given| given.0 == field) {
            return Err(error("descriptor", span, format!("`{name}` is given twice")).label(first, "first given here"));
        }
        kernel.fields.push((field, value, span.clone()));
        if let (Field::Wave32, Expression::Number(bit)) = (field, value) {
            let name = self.symbols.entries[kernel.symbol].name.clone();
            self.kernels.waves.insert(name, if bit == 0 { Wave::W64 } else { Wave::W32 });
        }
        Ok(())
    }

    pub(super) fn kernel_entry(&mut self, s: Statement) -> Outcome {
        self.kernels.current(s.span)?.entry = Some(self.expression(s.cursor)?.0);
        Ok(())
    }

    pub(super) fn close_kernel(&mut self, s: Statement) -> Outcome {
        self.kernels.current(s.span)?;
        let Some(kernel) = self.kernels.open.take() else { return Ok(()) };
        let name = [&self.symbols.entries[kernel.symbol].name[..], b".kd"].concat();
        self.reach_pin(&name);
        let (point, span) = (self.sections.point(), &kernel.span);

        // The descriptor is as visible as the kernel was. The kernel must not be replaced by another file's.
        let code = self.symbols.entries[kernel.symbol].clone();
        let symbol = self.symbols.named(&name);
        self.symbols.define(symbol, Definition::Label(point), span.clone())?;
        let entry = &mut self.symbols.entries[symbol];
        entry.binding =
            entry.binding.or(code.binding).or((code.definition == Definition::None).then_some(elf::STB_GLOBAL));
        entry.visibility = if entry.visibility == elf::STV_DEFAULT { code.visibility } else { entry.visibility };
        (entry.kind, entry.size) =
            (elf::STT_OBJECT, Some((Expression::Number(Descriptor::SIZE as i64), span.clone()).into()));
        if code.visibility == elf::STV_DEFAULT {
            self.symbols.entries[kernel.symbol].visibility = elf::STV_PROTECTED;
        }

        self.kernels.closed.push([kernel.symbol, symbol]);
        let start = kernel.entry.unwrap_or_else(|| self.symbols.reference(kernel.symbol, Some(RelocationKind::Rel64)));
        let here = self.symbols.reference(symbol, None);
        let offset = self.symbols.binary(Operator::Subtract, start, here);
        self.sections.push(&[0; Descriptor::ENTRY_AT], span)?;
        self.integer(offset, 8, span)?;
        self.sections.push(&[0; Descriptor::SIZE - Descriptor::ENTRY_AT - 8], span)?;

        if kernel.fields.iter().any(|field| matches!(self.symbols.number_of(field.1), Err(Failure::Undefined(_)))) {
            self.kernels.deferred.push((kernel, point));
            return Ok(());
        }
        self.write_descriptor(&kernel, point)
    }

    /// Warns of kernels and descriptors that lie where the hardware cannot use them.
    pub fn check_kernel_alignment(&mut self) {
        for (symbol, exponent) in
            std::mem::take(&mut self.kernels.closed).into_iter().flat_map(|pair| pair.into_iter().zip([8, 6]))
        {
            let Some(Point { section, offset }) = self.symbols.point_of(symbol) else { continue };
            let (section, entry) = (&self.sections.all[section], &self.symbols.entries[symbol]);
            let (section, offset) = match section.fragment {
                Some(fragment) => (&self.sections.all[fragment.section], fragment.offset.wrapping_add(offset)),
                None => (section, offset),
            };
            if (offset | section.address.unwrap_or(section.alignment)).trailing_zeros() < exponent {
                let message = format!("`{}` must lie at a multiple of {} bytes", shown(&entry.name), 1 << exponent);
                let mut warning =
                    error("alignment", &entry.defined_at, message).help(format!("put `.p2align {exponent}` before it"));
                warning.severity = Severity::Warning;
                self.report(warning);
            }
        }
    }

    pub fn write_deferred_kernels(&mut self) {
        for (kernel, point) in std::mem::take(&mut self.kernels.deferred) {
            let written = self.write_descriptor(&kernel, point);
            self.reported(written);
        }
    }

    fn write_descriptor(&mut self, kernel: &Kernel, point: Point) -> Outcome {
        let explain = |Fault { field, message }| {
            error(
                "descriptor",
                kernel.fields.iter().find(|given| given.0 == field).map_or(&kernel.span, |given| &given.2),
                message,
            )
        };
        let (mut settings, mut is_sound) = (Settings::new(kernel.target), true);
        // A default is dropped where the processor lacks its field.
        self.options.descriptor_defaults.iter().for_each(|&(field, value)| _ = settings.set(field, value));
        for (field, value, span) in &kernel.fields {
            let set = self.number(*value, span).and_then(|value| settings.set(*field, value).map_err(explain));
            is_sound &= self.reported(set).is_some();
        }
        if is_sound {
            let bytes = settings.build().map_err(explain)?.to_bytes();
            self.sections.all[point.section].data[point.offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        Ok(())
    }

    /// The wave size of each kernel, if they decide it and the target's own will not do.
    pub fn kernel_waves(&mut self) -> FxHashMap<Arc<[u8]>, Wave> {
        let usual = self.target.map(|target| self.options.target.unwrap_or(Target::new(target.processor)));
        let differs = |wave: &Wave| usual.is_some_and(|usual| usual.wave != *wave && usual.with_wave(*wave).is_ok());
        let waves = std::mem::take(&mut self.kernels.waves);
        if !self.wave_is_chosen && waves.values().any(differs) { waves } else { FxHashMap::default() }
    }

    /// `.amd_kernel_code_t`, whose lines are `NAME = VALUE`.
    pub(super) fn kernel_code(&mut self, s: Statement) -> Outcome {
        let mut header = KernelCode::new(self.target(s.span)?);
        self.transcribe(|out| out.directive(s.name, s.cursor.peek()));
        for line in s.lines {
            let mut cursor = line.cursor();
            self.transcribe(|out| out.verbatim(line.code.trim_ascii_end()));
            if cursor.eat_word(".end_amd_kernel_code_t") {
                return self.sections.push(header.bytes(), s.span);
            }
            if !cursor.is_done() {
                let set = self.kernel_code_field(&mut header, &mut cursor);
                self.reported(set);
            }
        }
        Err(error("unclosed-block", s.span, "no `.end_amd_kernel_code_t` closes this"))
    }

    fn kernel_code_field(&mut self, header: &mut KernelCode, cursor: &mut Cursor) -> Outcome {
        let start = cursor.start();
        let (name, span) = (cursor.name()?.to_ascii_lowercase(), cursor.since(start));
        cursor.expect("=")?;
        let (value, value_span) = self.expression(cursor)?;
        let value = self.foreseen(value, &value_span)?;
        // LLVM reads this old field, and drops it.
        if header.set(&String::from_utf8_lossy(&name), value as u64).is_none()
            && name != b"max_scratch_backing_memory_byte_size"
        {
            let unknown = error("descriptor", &span, format!("`amd_kernel_code_t` has no field `{}`", shown(&name)));
            return Err(unknown.suggest(&name, KernelCode::names()));
        }
        cursor.finish()
    }
}
