//! What a listing shows at the few instructions that are more than their own text: labels, and what they refer to.

use std::fmt::Write;

use wavelens_base::names::{Demangler, append_symbol};
use wavelens_isa::Text;
use wavelens_object::code_object::{Place, Relocation, SymbolKind};
use wavelens_object::{CodeObject, Function, Stream};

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
    pub stream: Stream<'a>,
    pub all: Vec<(u64, Mark<'a>)>,
}

impl<'a> Marks<'a> {
    pub fn of(object: &'a CodeObject, function: &'a Function) -> Marks<'a> {
        let mut marks = Marks { object, function, stream: Stream::of(function), all: Vec::new() };
        let (range, stream) = (function.address..function.end(), &marks.stream);
        let symbols = object.symbols_in(function.section, range.start..=range.end.saturating_sub(1));
        let labels =
            symbols.filter(|symbol| symbol.kind != SymbolKind::KernelWithHeader && symbol.name != function.name);
        marks.all.extend(labels.map(|symbol| (symbol.address, Mark::Label(Some(&symbol.name[..])))));
        marks.all.extend(function.second_entry().map(|address| (address, Mark::Label(None))));

        // A relocation is shown in place of the address that it stands for.
        let relocations = object.relocations_in(function.section, range);
        let is_shown = |address: u64| relocations.binary_search_by_key(&address, |it| it.address).is_err();
        let mut reach = |address: u64, target: u64, is_operand: bool| {
            let has_label = stream.has_instruction_at(target);
            marks.all.push((address, if is_operand && has_label { Mark::Branch(target) } else { Mark::Reach(target) }));
            marks.all.extend(has_label.then_some((target, Mark::Label(None))));
        };
        for transfer in stream.transfers.iter().filter(|transfer| transfer.is_direct() && is_shown(transfer.address)) {
            transfer.target.into_iter().for_each(|to| reach(transfer.address, to, transfer.branch_target().is_some()));
        }
        for made in stream.references.iter().filter(|made| is_shown(made.low.address.wrapping_add(4))) {
            [made.low.address].into_iter().chain(made.transfer).for_each(|user| reach(user, made.target, false));
        }
        marks.all.extend(relocations.iter().map(|it| (stream.instruction_around(it.address), Mark::Relocation(it))));
        marks.all.retain(|&(address, _)| stream.has_instruction_at(address));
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
