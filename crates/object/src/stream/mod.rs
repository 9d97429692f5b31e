//! The one stream of a function's instructions, which listings, source, flow graphs and diffs all read.
//!
//! A plain sweep from the first word is right for nearly all code. It loses step only where data lies between
//! instructions, and then some branch leads into the middle of what the sweep took for an instruction. Only in that
//! case is the code followed from its entries, to find where decoding must start again.

pub mod pc_relative;
mod reach;

use wavelens_isa::{Flow, Instruction, RawInstruction, Skimmer, Target};

use crate::Function;
use pc_relative::Reference;
pub use reach::Reached;

/// Where a function's instructions start, and where they lead.
#[derive(Clone, Debug)]
pub struct Stream<'a> {
    function: &'a Function,
    /// Where decoding starts again after data, in order.
    restarts: Vec<u64>,
    /// For each word, whether an instruction starts there.
    starts: Vec<bool>,
    /// Its jumps, branches and calls, in order.
    pub transfers: Vec<Transfer>,
    /// The instructions that read the program counter, in order.
    pub pc_readers: Vec<u64>,
    /// The addresses that it makes from the program counter.
    pub references: Vec<Reference>,
}

/// A jump, a branch or a call.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// Its address.
    pub address: u64,
    /// The instruction, with its relocation applied.
    pub instruction: Instruction,
    /// Where it leads, if its operand or the straight code before it says so.
    pub target: Option<u64>,
}

impl Transfer {
    /// The address just past it.
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.instruction.size() as u64)
    }

    /// Whether its own operand says where it leads.
    pub fn is_direct(&self) -> bool {
        direct_target(self.address, self.instruction.flow()).is_some()
    }

    /// Whether execution comes back to it.
    pub fn is_call(&self) -> bool {
        matches!(self.instruction.flow(), Flow::Call(_) | Flow::IndirectCall)
    }

    /// Where it leads, if its operand is an offset that a label can stand for.
    pub fn branch_target(&self) -> Option<u64> {
        self.instruction.branch_target(self.address)
    }
}

/// Code that can be decoded at any address.
#[derive(Clone, Copy)]
struct Code<'a> {
    target: Target,
    address: u64,
    bytes: &'a [u8],
}

impl<'a> Code<'a> {
    fn of(function: &'a Function) -> Code<'a> {
        Code { target: function.target, address: function.address, bytes: function.relocated_code() }
    }

    /// The index of the word at an address.
    fn word(self, address: u64) -> Option<usize> {
        let offset = address.wrapping_sub(self.address);
        (offset.is_multiple_of(4) && offset / 4 < self.bytes.len() as u64 / 4).then_some(offset as usize / 4)
    }

    fn at(self, address: u64) -> Option<Instruction> {
        self.target.decode(&self.bytes[4 * self.word(address)?..])
    }
}

impl<'a> Stream<'a> {
    /// The stream of a function.
    pub fn of(function: &'a Function) -> Stream<'a> {
        Stream::in_step(function, |restarts| Stream::skimming(function, restarts))
    }

    /// The same with its instructions as they run, which are then decoded only once. What a linker would fill in from
    /// the function's own section is filled in.
    pub fn with_instructions(function: &'a Function) -> (Stream<'a>, Vec<Instruction>) {
        let mut instructions = Vec::with_capacity(function.code.len() / 5);
        let stream = Stream::in_step(function, |restarts| {
            instructions.clear();
            Stream::new(function, restarts, |stream, start, run| {
                for (offset, instruction) in function.target.instructions(run) {
                    stream.starts[(start + offset) / 4] = true;
                    stream.note_flow(start + offset, &instruction);
                    instructions.push(instruction);
                }
            })
        });
        (stream, instructions)
    }

    /// As a plain sweep reads it, data and all. That is LLVM's way.
    pub fn swept(function: &'a Function) -> Stream<'a> {
        Stream::skimming(function, Vec::new())
    }

    /// `sweep` reads the code, and starts again at the addresses that it is given.
    fn in_step(function: &'a Function, mut sweep: impl FnMut(Vec<u64>) -> Stream<'a>) -> Stream<'a> {
        let known = &function.restarts[..function.restarts.partition_point(|&address| address < function.end())];
        let swept = sweep(known.to_vec());
        let is_astray = |address: u64| swept.code().word(address).is_some_and(|word| !swept.starts[word]);
        if !swept.transfers.iter().filter_map(|transfer| transfer.target).chain(function.entries()).any(is_astray) {
            return swept;
        }
        let mut restarts = [known, &swept.reached(known.iter().copied()).restarts()].concat();
        restarts.sort_unstable();
        restarts.dedup();
        sweep(restarts)
    }

    /// It decodes only what may jump.
    fn skimming(function: &'a Function, restarts: Vec<u64>) -> Stream<'a> {
        let skimmer = Skimmer::new(function.target);
        Stream::new(function, restarts, |stream, start, run| {
            // Which ones may jump is hard to predict, so a batch of them is gathered with no branch.
            let (mut offset, mut batch) = (0, [0; 64]);
            loop {
                let mut count = 0;
                while count < batch.len()
                    && let Some(raw) = skimmer.skim(&run[offset..])
                {
                    (stream.starts[(start + offset) / 4], batch[count]) = (true, offset);
                    (offset, count) = (offset + raw.size(), count + usize::from(skimmer.may_jump(raw)));
                }
                for &offset in &batch[..count] {
                    if let Some(instruction) = &function.target.decode(&run[offset..]) {
                        stream.note_flow(start + offset, instruction);
                    }
                }
                if count < batch.len() {
                    break;
                }
            }
        })
    }

    /// `read` is given each run of code with its offset in the function, and notes its instructions.
    fn new(
        function: &'a Function,
        restarts: Vec<u64>,
        mut read: impl FnMut(&mut Stream<'a>, usize, &[u8]),
    ) -> Stream<'a> {
        let code = Code::of(function);
        let (transfers, pc_readers, references) = Default::default();
        let starts = vec![false; code.bytes.len() / 4];
        let mut stream = Stream { function, restarts: Vec::new(), starts, transfers, pc_readers, references };
        for (start, run) in runs(code.address, code.bytes, &restarts[..]) {
            read(&mut stream, start.wrapping_sub(code.address) as usize, run);
        }
        let Stream { starts, mut transfers, pc_readers, .. } = stream;
        let references = pc_relative::references(code, &pc_readers);
        // An offset of 0 is one that a linker has yet to fill in, as in a listing of an object file.
        let filled = references.iter().filter(|made| made.target != made.start.wrapping_add(4));
        for (address, target) in filled.filter_map(|made| Some((made.transfer?, made.target))) {
            if let Ok(index) = transfers.binary_search_by_key(&address, |transfer| transfer.address) {
                transfers[index].target = Some(target);
            }
        }
        Stream { function, restarts, starts, transfers, pc_readers, references }
    }

    #[inline(always)]
    fn note_flow(&mut self, offset: usize, instruction: &Instruction) {
        let address = self.function.address.wrapping_add(offset as u64);
        match instruction.flow() {
            Flow::Next | Flow::End => {}
            Flow::GetPc => self.pc_readers.push(address),
            flow => self.transfers.push(Transfer {
                address,
                instruction: *instruction,
                target: direct_target(address, flow),
            }),
        }
    }

    fn code(&self) -> Code<'a> {
        Code::of(self.function)
    }

    /// Its function.
    pub fn function(&self) -> &'a Function {
        self.function
    }

    /// Whether an instruction starts at an address.
    pub fn has_instruction_at(&self, address: u64) -> bool {
        self.code().word(address).is_some_and(|word| self.starts[word])
    }

    /// The address of the instruction that holds an address of the function.
    pub fn instruction_around(&self, address: u64) -> u64 {
        let words = &self.starts[..self.starts.len().min(address.wrapping_sub(self.function.address) as usize / 4 + 1)];
        self.function.address.wrapping_add(4 * words.iter().rposition(|&is_start| is_start).unwrap_or(0) as u64)
    }

    /// The instructions that branches lead to, in order and without repeats.
    pub fn branch_targets(&self) -> Vec<u64> {
        self.labels_at(self.transfers.iter().filter_map(Transfer::branch_target))
    }

    /// Those of some addresses that can have a label, since an instruction starts there; in order and without repeats.
    pub fn labels_at(&self, addresses: impl IntoIterator<Item = u64>) -> Vec<u64> {
        let mut labels: Vec<_> = addresses.into_iter().filter(|&address| self.has_instruction_at(address)).collect();
        labels.sort_unstable();
        labels.dedup();
        labels
    }

    /// The stretches of the function in each of which instructions follow each other, with their addresses.
    pub fn runs(&self) -> impl Iterator<Item = (u64, &'a [u8])> + Clone + use<'a> {
        runs(self.function.address, &self.function.code, self.restarts.clone())
    }

    /// Each instruction as the file stores it, with its address. Data that ends in half an instruction is
    /// [cut short](Instruction::is_cut_short).
    pub fn instructions(&self) -> impl Iterator<Item = (u64, Instruction)> + Clone + use<'a> {
        let target = self.function.target;
        self.runs().flat_map(move |(start, run)| {
            target.instructions(run).map(move |(offset, instruction)| (start.wrapping_add(offset as u64), instruction))
        })
    }

    /// Each instruction, not decoded, with its address and the code from there on.
    #[inline]
    pub fn raw_instructions(&self) -> impl Iterator<Item = (u64, RawInstruction, &'a [u8])> + use<'a> {
        let (skimmer, mut runs) = (Skimmer::new(self.function.target), self.runs());
        let (mut address, mut rest) = (0, &[][..]);
        std::iter::from_fn(
            #[inline(always)]
            move || loop {
                let Some(raw) = skimmer.skim(rest) else {
                    (address, rest) = runs.next()?;
                    continue;
                };
                let item = (address, raw, rest);
                (address, rest) = (address.wrapping_add(raw.size() as u64), &rest[raw.size()..]);
                return Some(item);
            },
        )
    }

    /// What can run, from the function's entries and from some more addresses.
    pub fn reached(&self, more: impl IntoIterator<Item = u64>) -> Reached<'a> {
        Reached::from(self.code(), self.function.entries().chain(more))
    }
}

fn direct_target(address: u64, flow: Flow) -> Option<u64> {
    match flow {
        Flow::Jump(offset) | Flow::Branch(offset) | Flow::Call(offset) => Some(address.wrapping_add_signed(offset)),
        _ => None,
    }
}

fn runs(address: u64, code: &[u8], restarts: impl AsRef<[u64]> + Clone) -> impl Iterator<Item = (u64, &[u8])> + Clone {
    (0..=restarts.as_ref().len()).map(move |index| {
        let offset = |index: usize| restarts.as_ref().get(index).map(|at| at.wrapping_sub(address) as usize);
        let start = index.checked_sub(1).and_then(offset).unwrap_or(0);
        (address.wrapping_add(start as u64), &code[start..offset(index).unwrap_or(code.len())])
    })
}
