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
    /// The labels that are symbols, in order.
    names: Vec<(u64, &'a [u8])>,
}

impl<'a> Marks<'a> {
    pub fn of(object: &'a CodeObject, function: &'a Function) -> Marks<'a> {
        let (range, stream) = (function.address..function.end(), Stream::of(function));
        let symbols = object.symbols_in(function.section, range.start..=range.end.saturating_sub(1));
        let labels =
            symbols.filter(|symbol| symbol.kind != SymbolKind::KernelWithHeader && symbol.name != function.name);
        let names = Vec::from_iter(labels.map(|symbol| (symbol.address, &symbol.name[..])));
        let (mut targets, mut uses) = (Vec::from_iter(function.second_entry()), Vec::new());

        // A relocation is shown in place of the address that it stands for.
        let relocations = object.relocations_in(function.section, range);
        let is_shown = |address: u64| relocations.binary_search_by_key(&address, |it| it.address).is_err();
        let mut reach = |address: u64, target: u64, is_operand: bool| {
            let is_branch = is_operand && stream.has_instruction_at(target);
            uses.push((address, if is_branch { Mark::Branch(target) } else { Mark::Reach(target) }));
            targets.push(target);
        };
        for transfer in stream.transfers.iter().filter(|transfer| transfer.is_direct() && is_shown(transfer.address)) {
            transfer.target.into_iter().for_each(|to| reach(transfer.address, to, transfer.branch_target().is_some()));
        }
        for made in stream.references.iter().filter(|made| is_shown(made.low.address.wrapping_add(4))) {
            [made.low.address].into_iter().chain(made.transfer).for_each(|user| reach(user, made.target, false));
        }
        uses.extend(relocations.iter().map(|it| (stream.instruction_around(it.address), Mark::Relocation(it))));
        uses.sort_by_key(|&(address, _)| address);

        let mut labels = Vec::from_iter(names.iter().map(|&(address, name)| (address, Mark::Label(Some(name)))));
        let unnamed = stream.labels_at(targets).into_iter().filter(|&address| name_at(&names, address).is_none());
        labels.extend(unnamed.map(|address| (address, Mark::Label(None))));
        labels.sort_by_key(|&(address, _)| address);

        let (mut all, mut labels) = (Vec::with_capacity(labels.len() + uses.len()), labels.into_iter().peekable());
        for (address, mark) in uses {
            all.extend(std::iter::from_fn(|| labels.next_if(|&(at, _)| at <= address)));
            all.push((address, mark));
        }
        all.extend(labels);
        all.retain(|&(address, _)| stream.has_instruction_at(address));
        Marks { object, function, stream, all, names }
    }

    /// The first symbol at an address.
    #[inline]
    pub fn name_at(&self, address: u64) -> Option<&'a [u8]> {
        name_at(&self.names, address)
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

#[inline]
fn name_at<'a>(names: &[(u64, &'a [u8])], address: u64) -> Option<&'a [u8]> {
    let &(at, name) = names.get(names.partition_point(|&(at, _)| at < address))?;
    (at == address).then_some(name)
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
