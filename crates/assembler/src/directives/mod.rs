//! Finds each directive by its name.

mod agreement;
mod amdgpu;
mod conditions;
mod data;
mod guards;
mod info;
mod kernels;
mod sections;
mod stored;
mod subsections;
mod symbols;
mod version2;

use object::elf;
use wavelens_isa::{Diagnostic, Place, Severity};

pub use agreement::Agreement;
pub use conditions::Conditions;
pub use kernels::Kernels;
pub use sections::Sections;
pub use subsections::Starts;
pub use symbols::Version;

use super::cursor::{Cursor, shown};
use super::lines::Lines;
use super::pass::{Halt, Pass};
use super::{Explain, Outcome, Span, error};

/// What a directive is given.
pub struct Statement<'s, 't, 'l> {
    /// In lower case.
    name: &'static str,
    /// The whole statement.
    span: &'s Span,
    /// Its operands.
    cursor: &'s mut Cursor<'t>,
    /// The lines after it.
    lines: &'s mut Lines<'l>,
}

type Action = fn(&mut Pass, Statement) -> Outcome;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A transcript repeats it as it stands.
    Echo,
    /// A transcript does not.
    Quiet,
    /// It only chooses among lines, and is followed even among those that are skipped.
    Conditional,
}

struct Directive {
    name: &'static str,
    kind: Kind,
    action: Action,
}

macro_rules! directives {
    ($($($name:literal)|+ => $kind:ident $action:expr,)+) => {
        static DIRECTIVES: &[Directive] = &[$($(Directive { name: $name, kind: Kind::$kind, action: $action },)+)+];
    };
}

directives! {
    ".byte" | ".dc.b" => Quiet |pass, s| pass.integers(s.cursor, 1),
    ".short" | ".2byte" | ".value" | ".hword" | ".dc" | ".dc.w" => Quiet |pass, s| pass.integers(s.cursor, 2),
    ".long" | ".int" | ".4byte" | ".dc.l" => Quiet |pass, s| pass.integers(s.cursor, 4),
    ".quad" | ".8byte" | ".dc.a" => Quiet |pass, s| pass.integers(s.cursor, 8),
    ".octa" => Echo |pass, s| pass.octas(s),
    ".float" | ".single" | ".dc.s" => Echo |pass, s| pass.floats(s, 4),
    ".double" | ".dc.d" => Echo |pass, s| pass.floats(s, 8),
    ".dcb.b" => Echo |pass, s| pass.block(s, 1),
    ".dcb" | ".dcb.w" => Echo |pass, s| pass.block(s, 2),
    ".dcb.l" | ".dcb.s" => Echo |pass, s| pass.block(s, 4),
    ".dcb.d" => Echo |pass, s| pass.block(s, 8),
    ".ds.b" => Echo |pass, s| pass.storage(s, 1),
    ".ds" | ".ds.w" => Echo |pass, s| pass.storage(s, 2),
    ".ds.l" | ".ds.s" => Echo |pass, s| pass.storage(s, 4),
    ".ds.d" => Echo |pass, s| pass.storage(s, 8),
    ".ds.p" | ".ds.x" => Echo |pass, s| pass.storage(s, 12),
    ".base64" => Echo |pass, s| pass.base64(s),
    ".uleb128" | ".sleb128" => Echo |pass, s| pass.leb128s(s),
    ".ascii" | ".asciz" | ".string" => Echo |pass, s| pass.strings(s),
    ".zero" | ".space" | ".skip" => Echo |pass, s| pass.space(s),
    ".fill" => Echo |pass, s| pass.fill(s),
    ".org" => Echo |pass, s| pass.org(s),
    ".incbin" => Echo |pass, s| pass.incbin(s),
    ".reloc" => Echo |pass, s| pass.relocation(s),
    ".align" | ".balign" | ".p2align" => Echo |pass, s| pass.align(s, 1),
    ".balignw" | ".p2alignw" => Echo |pass, s| pass.align(s, 2),
    ".balignl" | ".p2alignl" | ".align32" => Echo |pass, s| pass.align(s, 4),
    ".prefalign" => Echo |pass, s| pass.preferred_alignment(s),

    ".text" | ".data" | ".bss" | ".rodata" | ".subsection" => Echo |pass, s| pass.standard_section(s),
    ".section" | ".pushsection" => Echo |pass, s| pass.section(s),
    ".popsection" | ".previous" => Echo |pass, s| pass.earlier_section(s),
    ".ident" => Echo |pass, s| pass.ident(s),
    ".version" => Echo |pass, s| pass.version_note(s),

    ".set" | ".equ" | ".equiv" => Quiet |pass, s| pass.set(s),
    ".globl" | ".global" => Echo |pass, s| pass.mark(s, |symbol| symbol.binding = Some(elf::STB_GLOBAL)),
    ".weak" => Echo |pass, s| pass.mark(s, |symbol| symbol.binding = Some(elf::STB_WEAK)),
    ".local" => Echo |pass, s| pass.mark(s, |symbol| symbol.binding = Some(elf::STB_LOCAL)),
    ".hidden" => Echo |pass, s| pass.mark(s, |symbol| symbol.visibility = elf::STV_HIDDEN),
    ".protected" => Echo |pass, s| pass.mark(s, |symbol| symbol.visibility = elf::STV_PROTECTED),
    ".internal" => Echo |pass, s| pass.mark(s, |symbol| symbol.visibility = elf::STV_INTERNAL),
    ".extern" | ".addrsig" | ".addrsig_sym" | ".no_dead_strip" => Echo |pass, s| pass.mark(s, |_| {}),
    ".cg_profile" | ".line" => Echo |pass, s| s.cursor.list(|cursor| pass.expression(cursor).map(drop)),
    ".weakref" => Echo |pass, s| pass.weak_reference(s),
    ".symver" => Echo |pass, s| pass.symbol_version(s),
    ".type" => Echo |pass, s| pass.symbol_type(s),
    ".size" => Echo |pass, s| pass.symbol_size(s),
    ".comm" | ".common" | ".lcomm" | ".amdgpu_lds" => Echo |pass, s| pass.common(s),

    ".macro" => Quiet |pass, s| pass.define_macro(s.cursor, s.lines, s.span),
    ".purgem" => Quiet |pass, s| pass.purge_macro(s.cursor, s.span),
    ".exitm" => Quiet |pass, s| pass.leave_expansion(s.span),
    ".altmacro" | ".noaltmacro" => Quiet |pass, s| pass.macro_syntax(s),
    ".rept" | ".rep" | ".irp" | ".irpc" => Quiet |pass, s| pass.repeat(s.name, s.cursor, s.lines, s.span),
    ".include" => Quiet |pass, s| pass.include(s.cursor, s.span),
    ".if" | ".ifne" | ".ifeq" | ".ifgt" | ".ifge" | ".iflt" | ".ifle" | ".ifdef" | ".ifndef" | ".ifnotdef" | ".ifb"
        | ".ifnb" | ".ifc" | ".ifnc" | ".ifeqs" | ".ifnes" | ".elseif" | ".else" | ".endif"
        => Conditional |pass, s| pass.conditional(s.name, s.cursor, s.span),
    ".endm" | ".endmacro" | ".endr" | ".end_amdgpu_metadata" | ".end_amdgpu_pal_metadata" | ".end_amd_kernel_code_t"
        | ".end_amd_amdgpu_hsa_metadata" | ".end_amdgpu_info"
        => Quiet |_, s| Err(error("unclosed-block", s.span, format!("`{}` has nothing to close", s.name))),
    ".error" | ".err" | ".abort" | ".warning" | ".print" => Quiet |pass, s| pass.message(s),
    ".end" => Quiet |pass, _| pass.end(),

    ".file" => Echo |pass, s| pass.source_file(s.cursor, s.span),
    ".loc" => Echo |pass, s| pass.source_line(s.cursor, s.span),

    ".amdgcn_target" | ".amd_amdgpu_isa" => Quiet |pass, s| pass.amdgcn_target(s),
    ".amdhsa_code_object_version" => Echo |pass, s| pass.code_object_version(s),
    ".amdhsa_kernel" => Echo |pass, s| pass.open_kernel(s),
    ".end_amdhsa_kernel" => Echo |pass, s| pass.close_kernel(s),
    ".amd_kernel_code_t" => Quiet |pass, s| pass.kernel_code(s),
    ".amdgpu_hsa_kernel" => Echo |pass, s| pass.hsa_kernel(s),
    ".amdgpu_metadata" | ".amdgpu_pal_metadata" => Quiet |pass, s| pass.metadata(s),
    ".amd_amdgpu_pal_metadata" => Echo |pass, s| pass.pal_registers(s),
    ".amdgpu_info" => Quiet |pass, s| pass.function_info(s),
    ".hsa_code_object_version" => Echo |pass, s| pass.hsa_version(s),
    ".hsa_code_object_isa" => Echo |pass, s| pass.hsa_isa(s),
    ".amd_amdgpu_hsa_metadata" => Quiet |pass, s| pass.hsa_metadata(s),

    ".wavelens_source" => Echo |pass, s| pass.source_version(s),
    ".wavelens_origin" | ".wavelens_replace" => Echo |_, s| s.cursor.list(stored::operand),
    ".wavelens_name" => Echo |pass, s| pass.rename(s),
    ".wavelens_number" => Echo |pass, s| pass.plain_number(s),
    ".wavelens_second_entry" => Echo |pass, s| pass.second_entry(s),
    ".wavelens_fixed" => Echo |pass, s| pass.fixed_place(s),
    ".wavelens_movable" => Echo |pass, _| pass.movable(),
    ".wavelens_copy" => Echo |pass, s| pass.copy_original(s),
    ".wavelens_wave" => Echo |pass, s| pass.wave(s),
    ".wavelens_fill_sources" => Echo |pass, s| pass.fill_sources(s),
    ".wavelens_address" => Echo |pass, s| pass.section_address(s),
    ".wavelens_elf_flags" => Echo |pass, s| pass.set_elf_flags(s),
    ".wavelens_disagreement" => Echo |pass, s| pass.known_disagreement(s),
    ".wavelens_entry" => Echo |pass, s| pass.kernel_entry(s),
}

/// An open-addressed table of indices into [`DIRECTIVES`], filled at compile time.
static SLOTS: [Option<u8>; 1024] = {
    assert!(DIRECTIVES.len() <= 256);
    let (mut slots, mut index) = ([None; 1024], 0);
    while index < DIRECTIVES.len() {
        let mut slot = first_slot(DIRECTIVES[index].name.as_bytes());
        while slots[slot % slots.len()].is_some() {
            slot += 1;
        }
        (slots[slot % slots.len()], index) = (Some(index as u8), index + 1);
    }
    slots
};

/// It ignores letter case, and takes only the ends of a name, which tell most apart.
#[inline]
const fn first_slot(name: &[u8]) -> usize {
    let [_, first, .., before_last, last] = *name else { return 0 };
    let ends = u32::from_le_bytes([first, before_last, last, 0]) | 0x20_2020 | (name.len() as u32) << 24;
    (ends.wrapping_mul(0x9e37_79b1) >> 22) as usize
}

#[inline(always)]
fn find(word: &[u8]) -> Option<&'static Directive> {
    let mut slot = first_slot(word);
    loop {
        let directive = &DIRECTIVES[usize::from(SLOTS[slot % SLOTS.len()]?)];
        let name = directive.name.as_bytes();
        if name == word || name.eq_ignore_ascii_case(word) {
            return Some(directive);
        }
        slot += 1;
    }
}

/// No directive has a longer name.
const LONGEST_NAME: usize = 64;

/// A directive's name in lower case; empty if it cannot be one.
fn lower_case<'b>(word: &[u8], buffer: &'b mut [u8; LONGEST_NAME]) -> &'b str {
    let Some(copy) = buffer.get_mut(..word.len()) else { return "" };
    copy.copy_from_slice(word);
    copy.make_ascii_lowercase();
    str::from_utf8(copy).unwrap_or_default()
}

impl Pass<'_> {
    /// `cursor` is past the directive's name, which is `word`, and `span` is the whole statement.
    #[inline]
    pub fn directive(&mut self, word: &[u8], cursor: &mut Cursor, span: &Span, lines: &mut Lines) -> Outcome {
        let found = find(word);
        self.effects += usize::from(found.is_none_or(|directive| directive.kind != Kind::Conditional));
        let Some(&Directive { name, kind, action }) = found else { return self.family(word, cursor, span) };
        let operands = cursor.peek();
        action(self, Statement { name, span, cursor, lines })?;
        if kind == Kind::Echo {
            self.transcribe(|out| out.directive(name, operands));
        }
        cursor.finish()
    }

    /// A directive of frames or of a kernel descriptor, which have tables of their own.
    fn family(&mut self, word: &[u8], cursor: &mut Cursor, span: &Span) -> Outcome {
        let (buffer, operands) = (&mut [0; LONGEST_NAME], cursor.peek());
        let name = lower_case(word, buffer);
        if name.starts_with(".cfi_") {
            self.frame_directive(name, cursor, span)?;
        } else if self.kernels.is_open() {
            self.kernel_field(name, cursor, span)?;
        } else {
            let unknown =
                error("unknown-directive", &cursor.since(span.start), format!("unknown directive `{}`", shown(word)));
            return Err(if name.starts_with(".amdhsa_") {
                unknown.help("a descriptor's directives go after `.amdhsa_kernel`")
            } else {
                unknown.suggest(word, DIRECTIVES.iter().map(|known| known.name).chain(self.macros.names()))
            });
        }
        self.transcribe(|out| out.directive(name, operands));
        cursor.finish()
    }

    /// Follows the nesting of conditionals in a branch that is not taken.
    #[inline]
    pub fn skipped_line(&mut self, cursor: &mut Cursor) -> Outcome {
        if !matches!(cursor.peek(), [b'.', b'i' | b'I' | b'e' | b'E', ..]) {
            return Ok(());
        }
        let span = cursor.span();
        match find(cursor.word()) {
            Some(&Directive { name, kind: Kind::Conditional, .. }) => self.conditional(name, cursor, &span),
            _ => Ok(()),
        }
    }

    fn message(&mut self, s: Statement) -> Outcome {
        let text = if s.cursor.is_done() { s.name.as_bytes().into() } else { s.cursor.string()? };
        let severity = match s.name {
            ".print" => Severity::Note,
            ".warning" => Severity::Warning,
            _ => Severity::Error,
        };
        if s.name == ".abort" {
            self.halt = Some(Halt::Failure);
        }
        Err(Diagnostic::new(severity, &s.name[1..], String::from_utf8_lossy(&text))
            .at(Place::Text(s.span.clone()))
            .into())
    }

    fn macro_syntax(&mut self, s: Statement) -> Outcome {
        self.macros.set_alternate(s.name == ".altmacro");
        Ok(())
    }

    fn end(&mut self) -> Outcome {
        self.halt = Some(Halt::End);
        _ = self.conditions.finish(0);
        Ok(())
    }
}
