//! What a listing shows at the few instructions that are more than their own text: labels, and what they refer to.

use std::fmt::Write;

use wavelens_base::names::{Demangler, append_symbol};
use wavelens_isa::{Flow, Skimmer, Text};
use wavelens_object::code_object::{Place, Relocation, SymbolKind};
use wavelens_object::{CodeObject, Function, pc_relative};

pub(crate) enum Mark<'a> {
    /// A symbol's name, or none for a branch target that has no symbol.
    Label(Option<&'a [u8]>),
    /// The instruction goes to this address in its function.
    Branch(u64),
    /// It makes or goes to this address, which has no label.
    Reach(u64),
    /// The linker fills in its literal or its branch offset.
    Relocation(&'a Relocation),
}

/// A function's marks, each with its address, in order; at one address, labels come first.
pub(crate) struct Marks<'a> {
    object: &'a CodeObject,
    function: &'a Function,
    pub all: Vec<(u64, Mark<'a>)>,
}

impl<'a> Marks<'a> {
    pub fn of(object: &'a CodeObject, function: &'a Function) -> Marks<'a> {
        let mut marks = Marks { object, function, all: Vec::new() };
        let range = function.address..function.end();
        let symbols = object.symbols_in(function.section, range.start..=range.end.saturating_sub(1));
        let labels =
            symbols.filter(|symbol| symbol.kind != SymbolKind::KernelWithHeader && symbol.name != function.name);
        marks.all.extend(labels.map(|symbol| (symbol.address, Mark::Label(Some(&symbol.name[..])))));
        let relocations = object.relocations_in(function.section, range.clone());

        // A branch into the middle of an instruction gets no label.
        let mut starts = vec![false; function.code.len().div_ceil(4)];
        let (mut reaches, skimmer) = (Vec::new(), Skimmer::new(function.target));
        for (address, glance) in function.glances() {
            starts[address.wrapping_sub(range.start) as usize / 4] = true;
            if !skimmer.may_jump(glance) {
                continue;
            }
            let instruction = function.instruction_at(address);
            match instruction.flow() {
                Flow::Jump(offset) | Flow::Branch(offset) | Flow::Call(offset) => {
                    reaches.push((address, address.wrapping_add_signed(offset), instruction.branch_offset().is_some()));
                }
                Flow::GetPc => {
                    let Some(reference) = pc_relative::follow(function.instructions_from(address)) else { continue };
                    let users =
                        [reference.low.address].into_iter().chain(reference.transfer.map(|(address, _)| address));
                    if !is_relocated(relocations, reference.low.address + 4) {
                        reaches.extend(users.map(|user| (user, reference.target, false)));
                    }
                }
                _ => {}
            }
        }
        let is_start = |address: u64| {
            range.contains(&address) && address % 4 == range.start % 4 && starts[(address - range.start) as usize / 4]
        };
        for (address, target, is_operand) in
            reaches.into_iter().filter(|&(address, ..)| !is_relocated(relocations, address))
        {
            marks.all.push((
                address,
                if is_operand && is_start(target) { Mark::Branch(target) } else { Mark::Reach(target) },
            ));
            marks.all.extend(is_start(target).then_some((target, Mark::Label(None))));
        }
        for relocation in relocations {
            let word = (relocation.address - range.start) as usize / 4;
            let start = starts[..=word].iter().rposition(|&is_start| is_start).unwrap_or(0);
            marks.all.push((range.start + 4 * start as u64, Mark::Relocation(relocation)));
        }
        marks.all.retain(|&(address, _)| is_start(address));
        marks.all.sort_by_key(|(address, mark)| (*address, !matches!(mark, Mark::Label(_))));
        marks.all.dedup_by(|(later, mark), (earlier, first)| {
            later == earlier && matches!((mark, first), (Mark::Label(None), Mark::Label(_)))
        });
        marks
    }

    /// Appends the name of the label at `address`, if there is one.
    pub fn append_label(&self, address: u64, out: &mut Text) -> bool {
        match self.all.get(self.all.partition_point(|&(at, _)| at < address)) {
            Some((at, Mark::Label(name))) if *at == address => append_label(address, *name, out),
            _ => return false,
        }
        true
    }

    /// An address in words, such as `table+0x10`.
    pub fn describe(&self, address: u64, demangler: &mut Demangler) -> String {
        let mut label = Text::new();
        if address != self.function.address && self.append_label(address, &mut label) {
            return label.to_string();
        }
        let Some(Place { name, offset, is_indirect }) = self.object.place(self.function.section, address) else {
            return format!("{address:#x}");
        };
        let mut text = demangler.show(name).to_owned();
        let _ = if offset == 0 { Ok(()) } else { write!(text, "+{offset:#x}") };
        text + if is_indirect { "@got" } else { "" }
    }

    /// Appends the expression that a relocation stands for, such as `table@rel32@lo+4`.
    pub fn append_expression(&self, relocation: &Relocation, out: &mut Text) {
        append_symbol(self.object.name_of(relocation), out);
        out.push(relocation.specifier());
        if let Some(addend) = relocation.addend.filter(|&addend| addend != 0) {
            out.push(if addend > 0 { "+" } else { "" });
            out.decimal(addend);
        }
    }
}

fn is_relocated(relocations: &[Relocation], address: u64) -> bool {
    relocations.binary_search_by_key(&address, |relocation| relocation.address).is_ok()
}

/// Appends a symbol's name, or makes one from the address.
pub(crate) fn append_label(address: u64, name: Option<&[u8]>, out: &mut Text) {
    match name {
        Some(name) => append_symbol(name, out),
        None => {
            out.push(".L");
            out.hex_digits::<false>(address, 1);
        }
    }
}
