//! The directives, and the one place that names them.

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

/// Whether a transcript repeats a directive as it stands.
const ECHO: bool = true;
const QUIET: bool = false;

macro_rules! directives {
    ($($($name:literal)|+ => $echo:ident $action:expr,)+) => {
        const NAMES: &[&str] = &[$($($name,)+)+];

        fn find(name: &str) -> Option<(&'static str, bool, Action)> {
            match name {
                $($($name => Some(($name, $echo, $action)),)+)+
                _ => None,
            }
        }
    };
}

directives! {
    ".byte" | ".dc.b" => QUIET |pass, s| pass.integers(s.cursor, 1),
    ".short" | ".2byte" | ".value" | ".hword" | ".dc" | ".dc.w" => QUIET |pass, s| pass.integers(s.cursor, 2),
    ".long" | ".int" | ".4byte" | ".dc.l" => QUIET |pass, s| pass.integers(s.cursor, 4),
    ".quad" | ".8byte" | ".dc.a" => QUIET |pass, s| pass.integers(s.cursor, 8),
    ".octa" => ECHO |pass, s| pass.octas(s),
    ".float" | ".single" | ".dc.s" => ECHO |pass, s| pass.floats(s, 4),
    ".double" | ".dc.d" => ECHO |pass, s| pass.floats(s, 8),
    ".dcb.b" => ECHO |pass, s| pass.block(s, 1),
    ".dcb" | ".dcb.w" => ECHO |pass, s| pass.block(s, 2),
    ".dcb.l" | ".dcb.s" => ECHO |pass, s| pass.block(s, 4),
    ".dcb.d" => ECHO |pass, s| pass.block(s, 8),
    ".ds.b" => ECHO |pass, s| pass.storage(s, 1),
    ".ds" | ".ds.w" => ECHO |pass, s| pass.storage(s, 2),
    ".ds.l" | ".ds.s" => ECHO |pass, s| pass.storage(s, 4),
    ".ds.d" => ECHO |pass, s| pass.storage(s, 8),
    ".ds.p" | ".ds.x" => ECHO |pass, s| pass.storage(s, 12),
    ".base64" => ECHO |pass, s| pass.base64(s),
    ".uleb128" | ".sleb128" => ECHO |pass, s| pass.leb128s(s),
    ".ascii" | ".asciz" | ".string" => ECHO |pass, s| pass.strings(s),
    ".zero" | ".space" | ".skip" => ECHO |pass, s| pass.space(s),
    ".fill" => ECHO |pass, s| pass.fill(s),
    ".org" => ECHO |pass, s| pass.org(s),
    ".incbin" => ECHO |pass, s| pass.incbin(s),
    ".reloc" => ECHO |pass, s| pass.relocation(s),
    ".align" | ".balign" | ".p2align" => ECHO |pass, s| pass.align(s, 1),
    ".balignw" | ".p2alignw" => ECHO |pass, s| pass.align(s, 2),
    ".balignl" | ".p2alignl" | ".align32" => ECHO |pass, s| pass.align(s, 4),
    ".prefalign" => ECHO |pass, s| pass.preferred_alignment(s),

    ".text" | ".data" | ".bss" | ".rodata" | ".subsection" => ECHO |pass, s| pass.standard_section(s),
    ".section" | ".pushsection" => ECHO |pass, s| pass.section(s),
    ".popsection" | ".previous" => ECHO |pass, s| pass.earlier_section(s),
    ".ident" => ECHO |pass, s| pass.ident(s),
    ".version" => ECHO |pass, s| pass.version_note(s),

    ".set" | ".equ" | ".equiv" => QUIET |pass, s| pass.set(s),
    ".globl" | ".global" => ECHO |pass, s| pass.mark(s, |symbol| symbol.binding = Some(elf::STB_GLOBAL)),
    ".weak" => ECHO |pass, s| pass.mark(s, |symbol| symbol.binding = Some(elf::STB_WEAK)),
    ".local" => ECHO |pass, s| pass.mark(s, |symbol| symbol.binding = Some(elf::STB_LOCAL)),
    ".hidden" => ECHO |pass, s| pass.mark(s, |symbol| symbol.visibility = elf::STV_HIDDEN),
    ".protected" => ECHO |pass, s| pass.mark(s, |symbol| symbol.visibility = elf::STV_PROTECTED),
    ".internal" => ECHO |pass, s| pass.mark(s, |symbol| symbol.visibility = elf::STV_INTERNAL),
    ".extern" | ".addrsig" | ".addrsig_sym" | ".no_dead_strip" => ECHO |pass, s| pass.mark(s, |_| {}),
    ".cg_profile" | ".line" => ECHO |pass, s| s.cursor.list(|cursor| pass.expression(cursor).map(drop)),
    ".weakref" => ECHO |pass, s| pass.weak_reference(s),
    ".symver" => ECHO |pass, s| pass.symbol_version(s),
    ".type" => ECHO |pass, s| pass.symbol_type(s),
    ".size" => ECHO |pass, s| pass.symbol_size(s),
    ".comm" | ".common" | ".lcomm" | ".amdgpu_lds" => ECHO |pass, s| pass.common(s),

    ".macro" => QUIET |pass, s| pass.define_macro(s.cursor, s.lines, s.span),
    ".purgem" => QUIET |pass, s| pass.purge_macro(s.cursor, s.span),
    ".exitm" => QUIET |pass, s| pass.leave_expansion(s.span),
    ".altmacro" | ".noaltmacro" => QUIET |pass, s| pass.macro_syntax(s),
    ".rept" | ".rep" | ".irp" | ".irpc" => QUIET |pass, s| pass.repeat(s.name, s.cursor, s.lines, s.span),
    ".include" => QUIET |pass, s| pass.include(s.cursor, s.span),
    ".if" | ".ifne" | ".ifeq" | ".ifgt" | ".ifge" | ".iflt" | ".ifle" | ".ifdef" | ".ifndef" | ".ifnotdef" | ".ifb"
        | ".ifnb" | ".ifc" | ".ifnc" | ".ifeqs" | ".ifnes" | ".elseif" | ".else" | ".endif"
        => QUIET |pass, s| pass.conditional(s.name, s.cursor, s.span),
    ".endm" | ".endmacro" | ".endr" | ".end_amdgpu_metadata" | ".end_amdgpu_pal_metadata" | ".end_amd_kernel_code_t"
        | ".end_amd_amdgpu_hsa_metadata" | ".end_amdgpu_info"
        => QUIET |_, s| Err(error("unclosed-block", s.span, format!("`{}` has nothing to close", s.name))),
    ".error" | ".err" | ".abort" | ".warning" | ".print" => QUIET |pass, s| pass.message(s),
    ".end" => QUIET |pass, _| pass.end(),

    ".file" => ECHO |pass, s| pass.source_file(s.cursor, s.span),
    ".loc" => ECHO |pass, s| pass.source_line(s.cursor, s.span),

    ".amdgcn_target" | ".amd_amdgpu_isa" => QUIET |pass, s| pass.amdgcn_target(s),
    ".amdhsa_code_object_version" => ECHO |pass, s| pass.code_object_version(s),
    ".amdhsa_kernel" => ECHO |pass, s| pass.open_kernel(s),
    ".end_amdhsa_kernel" => ECHO |pass, s| pass.close_kernel(s),
    ".amd_kernel_code_t" => QUIET |pass, s| pass.kernel_code(s),
    ".amdgpu_hsa_kernel" => ECHO |pass, s| pass.hsa_kernel(s),
    ".amdgpu_metadata" | ".amdgpu_pal_metadata" => QUIET |pass, s| pass.metadata(s),
    ".amd_amdgpu_pal_metadata" => ECHO |pass, s| pass.pal_registers(s),
    ".amdgpu_info" => QUIET |pass, s| pass.function_info(s),
    ".hsa_code_object_version" => ECHO |pass, s| pass.hsa_version(s),
    ".hsa_code_object_isa" => ECHO |pass, s| pass.hsa_isa(s),
    ".amd_amdgpu_hsa_metadata" => QUIET |pass, s| pass.hsa_metadata(s),

    ".wavelens_source" => ECHO |pass, s| pass.source_version(s),
    ".wavelens_origin" | ".wavelens_replace" => ECHO |_, s| s.cursor.list(stored::operand),
    ".wavelens_name" => ECHO |pass, s| pass.rename(s),
    ".wavelens_number" => ECHO |pass, s| pass.plain_number(s),
    ".wavelens_second_entry" => ECHO |pass, s| pass.second_entry(s),
    ".wavelens_fixed" => ECHO |pass, s| pass.fixed_place(s),
    ".wavelens_movable" => ECHO |pass, _| pass.movable(),
    ".wavelens_copy" => ECHO |pass, s| pass.copy_original(s),
    ".wavelens_wave" => ECHO |pass, s| pass.wave(s),
    ".wavelens_fill_sources" => ECHO |pass, s| pass.fill_sources(s),
    ".wavelens_address" => ECHO |pass, s| pass.section_address(s),
    ".wavelens_elf_flags" => ECHO |pass, s| pass.set_elf_flags(s),
    ".wavelens_disagreement" => ECHO |pass, s| pass.known_disagreement(s),
    ".wavelens_entry" => ECHO |pass, s| pass.kernel_entry(s),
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
    #[inline(never)]
    pub fn directive(&mut self, mut cursor: Cursor, lines: &mut Lines) -> Outcome {
        let (span, word, buffer) = (&cursor.span(), cursor.word(), &mut [0; LONGEST_NAME]);
        let (name, operands) = (lower_case(word, buffer), cursor);
        let cursor = &mut cursor;
        let echoes = match find(name) {
            Some((name, echoes, action)) => action(self, Statement { name, span, cursor, lines }).map(|()| echoes),
            None if name.starts_with(".cfi_") => self.frame_directive(name, cursor, span).map(|()| ECHO),
            None if self.kernels.is_open() => self.kernel_field(name, cursor, span).map(|()| ECHO),
            None => {
                let unknown = error(
                    "unknown-directive",
                    &operands.since(span.start),
                    format!("unknown directive `{}`", shown(word)),
                );
                Err(match name {
                    _ if name.starts_with(".amdhsa_") => {
                        unknown.help("a descriptor's directives go after `.amdhsa_kernel`")
                    }
                    _ => unknown.suggest(word, NAMES.iter().copied().chain(self.macros.names())),
                })
            }
        }?;
        if echoes {
            self.transcribe(|out| out.directive(name, operands));
        }
        cursor.finish()
    }

    /// Follows the nesting of conditionals in a branch that is not taken.
    #[inline(never)]
    pub fn skipped_line(&mut self, mut cursor: Cursor) -> Outcome {
        if !matches!(cursor.peek(), [b'.', b'i' | b'I' | b'e' | b'E', ..]) {
            return Ok(());
        }
        match find(lower_case(cursor.clone().word(), &mut [0; LONGEST_NAME])) {
            Some((name, ..)) if name.starts_with(".if") || matches!(name, ".else" | ".elseif" | ".endif") => {
                let span = cursor.span();
                cursor.word();
                self.conditional(name, &mut cursor, &span)
            }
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
        self.macros.is_alternate = s.name == ".altmacro";
        Ok(())
    }

    fn end(&mut self) -> Outcome {
        self.halt = Some(Halt::End);
        _ = self.conditions.finish(0);
        Ok(())
    }
}
