//! Divides a code object's code into functions.

use std::ops::Range;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavelens_isa::{Flow, Instruction, Target};

use super::{Abi, CodeObject, Symbol, SymbolKind};
use crate::Stream;
use crate::descriptor::{Descriptor, Field, KernelCode};

/// A kernel, a shader, a function that they call, or code that no symbol names.
#[derive(Clone, Debug)]
pub struct Function {
    /// As in the symbol table: perhaps mangled, and not always UTF-8. Empty where no symbol names the code.
    pub name: Bytes,
    /// How it is started.
    pub kind: FunctionKind,
    /// The object's target, with this function's wave size.
    pub target: Target,
    /// The index of its section.
    pub section: usize,
    /// The address of its first instruction.
    pub address: u64,
    /// Its instructions.
    pub code: Bytes,
    /// How many bytes of `s_nop`, `s_code_end` or zeros follow them.
    pub padding: usize,
    /// Its instructions as a linker would leave them, if it has relocations.
    pub(super) relocated: Option<Bytes>,
    /// The addresses at which an instruction is known to start, though a sweep would pass over them.
    pub(crate) restarts: Vec<u64>,
}

/// How a function is started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// By a dispatch, through a descriptor.
    Kernel {
        /// The descriptor's address, which in a relocatable object counts from the start of its own section.
        address: u64,
        /// Its 64 bytes; in code object version 2, the 256 bytes of `amd_kernel_code_t`.
        descriptor: Bytes,
    },
    /// By a graphics driver, as a hardware stage.
    Shader,
    /// By a call.
    Callee,
    /// Nothing says how: raw code, or code outside every function symbol.
    Unnamed,
}

/// How far into a kernel a launch enters if it has preloaded the arguments. The code before that loads them, for
/// firmware that cannot.
pub const PRELOAD_ENTRY: u64 = 256;

impl FunctionKind {
    /// What tables and JSON call it.
    pub fn name(&self) -> &'static str {
        match self {
            FunctionKind::Kernel { .. } => "kernel",
            FunctionKind::Shader => "shader",
            FunctionKind::Callee | FunctionKind::Unnamed => "function",
        }
    }
}

impl Function {
    /// Bare code at an address.
    pub fn bare(target: Target, address: u64, code: Bytes) -> Function {
        let (name, kind) = (Bytes::new(), FunctionKind::Unnamed);
        Function { name, kind, target, section: 1, address, code, padding: 0, relocated: None, restarts: Vec::new() }
    }

    /// Refuses a function that is too long for a graph. `job` says what would be done to it, such as `checked`.
    #[doc(hidden)]
    pub fn check_size(&self, job: &str) -> wavelens_base::Result<()> {
        wavelens_base::limits::analysable(self.code.len() as u64).map_err(|refusal| {
            let cause = format_args!("the function at {:#x} is not {job}: {}", self.address, refusal.message());
            wavelens_base::Error::new(refusal.kind(), cause)
        })
    }

    /// Whether the GPU starts it: a kernel or a shader.
    pub fn is_entry(&self) -> bool {
        matches!(self.kind, FunctionKind::Kernel { .. } | FunctionKind::Shader)
    }

    /// The address just past its last instruction.
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.code.len() as u64)
    }

    /// The same without the padding that its symbol's size takes in.
    pub fn trimmed(&self) -> Function {
        let size = unpadded_size(&self.code, self.target);
        Function { code: self.code.slice(..size), padding: self.padding + self.code.len() - size, ..self.clone() }
    }

    /// Its descriptor, if it is a kernel.
    pub fn descriptor(&self) -> Option<Descriptor> {
        let FunctionKind::Kernel { descriptor, .. } = &self.kind else { return None };
        let header = KernelCode::read(descriptor, self.target.processor);
        header.map(|header| header.descriptor()).or_else(|| Descriptor::read(descriptor, self.target.processor))
    }

    /// Where a launch that has preloaded its arguments enters it, if it is a kernel that asks for that.
    pub fn second_entry(&self) -> Option<u64> {
        (self.code.len() as u64 > PRELOAD_ENTRY && self.preloads()).then(|| self.address.wrapping_add(PRELOAD_ENTRY))
    }

    /// Whether it is a kernel whose descriptor asks for arguments to be preloaded, on a processor that then skips a prologue.
    pub fn preloads(&self) -> bool {
        self.target.processor.has_preload_prologue()
            && matches!(&self.kind, FunctionKind::Kernel { descriptor, .. } if descriptor.len() == Descriptor::SIZE)
            && self.descriptor().is_some_and(|descriptor| descriptor.get(Field::PreloadLength) != 0)
    }

    /// Its first instruction, and its [second entry](Function::second_entry).
    pub fn entries(&self) -> impl Iterator<Item = u64> + use<> {
        std::iter::once(self.address).chain(self.second_entry())
    }

    /// Each instruction with its address. Data that a branch skips does not put decoding out of step.
    pub fn instructions(&self) -> impl Iterator<Item = (u64, Instruction)> + Clone {
        Stream::of(self).instructions()
    }

    #[doc(hidden)]
    pub fn relocated_code(&self) -> &[u8] {
        self.relocated.as_ref().and_then(|code| code.get(..self.code.len())).unwrap_or(&self.code)
    }
}

impl CodeObject {
    /// One of its functions with the code after it, up to `end`.
    pub fn extended(&self, function: &Function, end: u64) -> Function {
        let code = self.sections()[function.section].data_at(function.address, end - function.address);
        let relocated = self.relocated(function.section, function.address, &code);
        Function { code, relocated, padding: 0, ..function.clone() }
    }
}

/// Where a symbol or a descriptor says that something starts in a section of code.
struct Start {
    section: usize,
    address: u64,
    /// 0 if it lasts until the next start.
    size: u64,
    name: Bytes,
    /// `None` for data and headers, which no function includes.
    kind: Option<FunctionKind>,
}

impl Start {
    fn of(symbol: &Symbol, kind: Option<FunctionKind>) -> Option<Start> {
        Some(Start {
            section: symbol.section?,
            address: symbol.address,
            size: symbol.size,
            name: symbol.name.clone(),
            kind,
        })
    }

    fn is_kernel(&self) -> bool {
        matches!(self.kind, Some(FunctionKind::Kernel { .. }))
    }
}

pub(super) fn find(object: &CodeObject) -> Vec<Function> {
    let mut starts = starts(object);
    starts.retain(|start| object.sections()[start.section].has_code_at(start.address));
    starts.sort_by_key(|start| (start.section, start.address, !start.is_kernel(), start.kind.is_none()));
    // Several names for one place are one function, but each descriptor is a kernel of its own.
    starts.dedup_by(|later, first| {
        let same_place = (later.section, later.address) == (first.section, first.address);
        if same_place {
            first.size = first.size.max(later.size);
        }
        same_place && !later.is_kernel()
    });
    let mut functions = Vec::with_capacity(starts.len());
    let mut rest = &starts[..];
    for (index, _) in object.sections().iter().enumerate().filter(|(_, section)| section.is_code()) {
        let count = rest.partition_point(|start| start.section == index);
        Division { object, section: index, functions: &mut functions }
            .divide(rest.split_off(..count).unwrap_or_default());
    }
    set_waves(object, &mut functions);
    functions
}

fn starts(object: &CodeObject) -> Vec<Start> {
    let mut starts = Vec::new();
    let mut by_name = None;
    for symbol in object.symbols() {
        match symbol.kind {
            SymbolKind::Function if has_header(object, symbol) => {
                let Some([header, code]) = kernel_with_header(object, symbol) else { continue };
                starts.extend([header, Start { kind: Some(FunctionKind::Callee), ..code }]);
            }
            SymbolKind::Function => {
                let is_shader = match object.abi() {
                    Abi::Pal => symbol.name.starts_with(b"_amdgpu_") && symbol.name.ends_with(b"_main"),
                    Abi::Mesa | Abi::None => !symbol.is_local,
                    Abi::Hsa(_) | Abi::Raw => false,
                };
                starts.extend(Start::of(
                    symbol,
                    Some(if is_shader { FunctionKind::Shader } else { FunctionKind::Callee }),
                ));
            }
            SymbolKind::Object => {
                starts.extend(kernel(object, symbol, &mut by_name));
                let is_among_code = symbol.section.is_some_and(|section| object.sections()[section].is_code());
                starts.extend((is_among_code && symbol.size > 0).then(|| Start::of(symbol, None)).flatten());
            }
            SymbolKind::KernelWithHeader => starts.extend(kernel_with_header(object, symbol).into_iter().flatten()),
            _ => {}
        }
    }
    if starts.is_empty() {
        // Assembly that gives its symbols no type.
        let exported = object.symbols().iter().filter(|symbol| symbol.kind == SymbolKind::Label && !symbol.is_local);
        starts.extend(exported.filter_map(|symbol| Start::of(symbol, Some(FunctionKind::Callee))));
    }
    starts
}

/// The kernel of a descriptor's symbol. The hardware goes by the descriptor's offset; before linking there is only the name.
fn kernel<'a>(
    object: &'a CodeObject,
    symbol: &Symbol,
    by_name: &mut Option<FxHashMap<&'a [u8], &'a Symbol>>,
) -> Option<Start> {
    let name = symbol.name.slice_ref(symbol.name.strip_suffix(b".kd")?);
    let descriptor = object.sections()[symbol.section?].data_at(symbol.address, Descriptor::SIZE as u64);
    let offset = Descriptor::read(&descriptor, object.target().processor)?.entry_offset();
    let entry = symbol.address.wrapping_add_signed(offset);
    let linked = object.section_at(entry).filter(|&section| offset != 0 && object.sections()[section].is_code());
    let (section, address) = linked.map(|section| (section, entry)).or_else(|| {
        let named = || object.symbols().iter().map(|symbol| (&symbol.name[..], symbol)).collect();
        let code = by_name.get_or_insert_with(named).get(&name[..])?;
        Some((code.section?, code.address))
    })?;
    Some(Start {
        section,
        address,
        size: 0,
        name,
        kind: Some(FunctionKind::Kernel { address: symbol.address, descriptor }),
    })
}

/// Before LLVM could compile calls, it gave every function the header of a kernel.
fn has_header(object: &CodeObject, function: &Symbol) -> bool {
    let start = |section: usize| object.sections()[section].data_at(function.address, KernelCode::SIZE as u64);
    // Its major version, its kind of machine, and the distance to the code.
    let is_header = |bytes: Bytes| {
        bytes.len() == KernelCode::SIZE && (bytes[0], bytes[8], bytes[17]) == (1, 1, 1) && bytes[1..4] == [0; 3]
    };
    matches!(object.abi(), Abi::Hsa(..=2)) && function.section.map(start).is_some_and(is_header)
}

/// The header and the code of a kernel of code object version 2.
fn kernel_with_header(object: &CodeObject, symbol: &Symbol) -> Option<[Start; 2]> {
    let descriptor = object.sections()[symbol.section?].data_at(symbol.address, KernelCode::SIZE as u64);
    let offset = KernelCode::read(&descriptor, object.target().processor)?.descriptor().entry_offset();
    let offset = offset.max(KernelCode::SIZE as i64) as u64;
    let header = Start { size: KernelCode::SIZE as u64, ..Start::of(symbol, None)? };
    let code = Start::of(symbol, Some(FunctionKind::Kernel { address: symbol.address, descriptor }))?;
    Some([header, Start { address: code.address.checked_add(offset)?, size: code.size.saturating_sub(offset), ..code }])
}

/// Cuts one section into functions.
struct Division<'a> {
    object: &'a CodeObject,
    section: usize,
    functions: &'a mut Vec<Function>,
}

impl Division<'_> {
    fn divide(&mut self, starts: &[Start]) {
        let section = &self.object.sections()[self.section];
        let end = section.address.saturating_add(section.data.len() as u64);
        let mut places = starts.chunk_by(|a, b| a.address == b.address).peekable();
        match places.peek() {
            Some(first) => self.add_gap(section.address..first[0].address),
            None => self.add(Bytes::new(), FunctionKind::Unnamed, section.address..end, 0),
        }
        while let Some(place) = places.next() {
            let (address, next) = (place[0].address, places.peek().map_or(end, |next| next[0].address));
            let size = place.iter().map(|start| start.size).max().unwrap_or(0).min(next - address);
            let stop = if size == 0 { next } else { address + size };
            let padding = self.leading_padding(stop..next);
            for start in place {
                if let Some(kind) = &start.kind {
                    self.add(start.name.clone(), kind.clone(), address..stop + padding, size);
                }
            }
            self.add_gap(stop + padding..next);
        }
    }

    fn bytes(&self, range: &Range<u64>) -> Bytes {
        self.object.sections()[self.section].data_at(range.start, range.end - range.start)
    }

    fn leading_padding(&self, range: Range<u64>) -> u64 {
        self.bytes(&range).chunks(4).take_while(|word| is_padding(word)).map(|word| word.len() as u64).sum()
    }

    fn add_gap(&mut self, range: Range<u64>) {
        if range.start + self.leading_padding(range.clone()) < range.end {
            self.add(Bytes::new(), FunctionKind::Unnamed, range, 0);
        }
    }

    /// Adds the function that takes up `range` with its padding. With a `size` of 0, the code shows where that starts.
    fn add(&mut self, name: Bytes, kind: FunctionKind, range: Range<u64>, size: u64) {
        let (mut code, target) = (self.bytes(&range), self.object.target());
        let size = match size {
            0 if self.object.abi() == Abi::Raw => code.len(),
            0 => unpadded_size(&code, target),
            size => size as usize,
        };
        let padding = code.len() - size;
        code.truncate(size);
        let relocated = self.object.relocated(self.section, range.start, &code);
        self.functions.push(Function {
            name,
            kind,
            target,
            section: self.section,
            address: range.start,
            code,
            padding,
            relocated,
            restarts: Vec::new(),
        });
    }
}

/// `s_nop 0`, which pads code on every processor.
pub const NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

/// Zeros, `s_nop 0` or `s_code_end`.
pub fn is_padding(word: &[u8]) -> bool {
    matches!(word, [0] | [0, 0] | [0, 0, 0] | [0, 0, 0, 0] | [0, 0, 0x80 | 0x9f, 0xbf])
}

/// The size of some code without the padding at its end. Such words are padding only after an instruction that does not run on into them.
pub fn unpadded_size(code: &[u8], target: Target) -> usize {
    let Some(last) = code.chunks(4).rposition(|word| !is_padding(word)) else { return code.len() };
    let size = code.len().min(4 * last + 4);
    let stops =
        |last: Instruction| matches!(last.flow(), Flow::End | Flow::Jump(_) | Flow::IndirectJump) && last.size() == 4;
    if size < code.len() && target.decode(&code[4 * last..]).is_some_and(stops) { size } else { code.len() }
}

/// A kernel has its descriptor's wave size, a shader its metadata's, and other code that of the first of these.
fn set_waves(object: &CodeObject, functions: &mut [Function]) {
    let processor = object.target().processor;
    if object.0.wave.is_some() || !(processor.has_wave32() && processor.has_wave64()) {
        return;
    }
    let stated = |function: &Function| match function.descriptor() {
        Some(descriptor) => Some(descriptor.wave()),
        None if object.abi() == Abi::Pal => object.records().of(function)?.wave,
        None => None,
    };
    let usual = functions.iter().find_map(stated).unwrap_or(object.target().wave);
    for function in functions {
        function.target.wave = stated(function).unwrap_or(usual);
    }
}

/// Whether a kernel's code goes on past its second entry, and comes to that by padding or by a branch.
pub fn has_preload_prologue(code: &[u8], target: Target) -> bool {
    let ends_prologue = |word: &[u8]| {
        is_padding(word) || target.decode(word).is_some_and(|last| matches!(last.flow(), wavelens_isa::Flow::Jump(_)))
    };
    code.len() as u64 > PRELOAD_ENTRY && ends_prologue(&code[PRELOAD_ENTRY as usize - 4..][..4])
}
