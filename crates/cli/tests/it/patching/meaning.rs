//! What a code object means according to LLVM's tools, with every address put as the thing that it reaches.

use std::collections::HashMap;
use std::ops::Range;

use super::{Bench, DELETED, INSERTED};

struct Instruction {
    address: u64,
    size: u64,
    mnemonic: String,
    operands: Vec<String>,
}

impl Instruction {
    fn parse(line: &str) -> Option<Instruction> {
        let (text, comment) = line.strip_prefix('\t')?.split_once("// ")?;
        let (address, words) = comment.split_once(':')?;
        let size = 4 * words.split_whitespace().take_while(|word| word.len() == 8 && !word.starts_with('<')).count();
        let mut parts = text.split([' ', ',']).filter(|part| !part.is_empty()).map(String::from);
        Some(Instruction {
            address: hex(address),
            size: size as u64,
            mnemonic: parts.next()?,
            operands: parts.collect(),
        })
    }

    fn is_edit(&self) -> bool {
        self.mnemonic.starts_with(DELETED)
            || format!("{} {}", self.mnemonic, self.operands.join(", ")).starts_with(INSERTED)
    }

    fn constant(&self) -> u64 {
        let text =
            self.operands.last().unwrap().trim_start_matches("lit64(").trim_start_matches("lit(").trim_end_matches(')');
        text.strip_prefix("0x").map_or_else(|| text.parse::<i64>().unwrap() as u64, hex)
    }
}

fn hex(digits: &str) -> u64 {
    u64::from_str_radix(digits.trim_start_matches("0x"), 16).unwrap()
}

struct Object {
    /// Address, size and name.
    symbols: Vec<(u64, u64, String)>,
    /// Those of the functions that are no edits.
    instructions: Vec<Instruction>,
    /// The addresses of the sections of code.
    code: Vec<Range<u64>>,
    /// Of `.rodata`.
    bytes: HashMap<u64, u8>,
    /// The type of each dynamic relocation and the address that it makes, by its place.
    relocations: HashMap<u64, (String, u64)>,
}

impl Object {
    fn name(&self, address: u64) -> String {
        let Some((start, _, name)) = self.symbols.iter().find(|(start, size, _)| address.wrapping_sub(*start) < *size)
        else {
            if let Some((_, target)) = self.relocations.get(&address) {
                return format!("the slot of {}", self.name(*target));
            }
            if !self.bytes.contains_key(&address) {
                return format!("{address:#x}");
            }
            let text: Vec<u8> =
                (address..).map_while(|at| self.bytes.get(&at).copied()).take_while(|&byte| byte != 0).collect();
            return format!("\"{}\"", text.escape_ascii());
        };
        match self.instructions.iter().any(|one| (*start..start + self.size_of(name)).contains(&one.address)) {
            true => format!(
                "{name}#{}",
                self.instructions.iter().filter(|one| (*start..address).contains(&one.address)).count()
            ),
            false => format!("{name}+{}", address - start),
        }
    }

    /// The same for an address that code makes or data holds. A compiler takes none inside a function, so one that lies
    /// there is a table's, with a bias.
    fn pointee(&self, address: u64) -> String {
        let is_callee = |(start, _, name): &(u64, u64, String)| *start == address && name.starts_with("_Z");
        let is_biased = self.code.iter().any(|code| code.contains(&address)) && !self.symbols.iter().any(is_callee);
        let name = if is_biased { format!("{address:#x}") } else { self.name(address) };
        format!("{name} @{address:#x}")
    }

    fn word(&self, address: u64) -> i32 {
        i32::from_le_bytes(std::array::from_fn(|at| self.bytes[&(address + at as u64)]))
    }

    fn size_of(&self, name: &str) -> u64 {
        self.symbols.iter().find(|symbol| symbol.2 == name).unwrap().1
    }

    fn code(&self) -> impl Iterator<Item = String> {
        let (mut pc, mut low) = (None, None);
        self.instructions.iter().map(move |one| {
            let (next, text) = (one.address + one.size, format!("{} {}", one.mnemonic, one.operands.join(" ")));
            let adds_to_pc = pc.as_ref().is_some_and(|(_, pair): &(u64, String)| {
                let register =
                    |operand: &str| operand.trim_start_matches(['s', '[']).split(':').next().map(String::from);
                one.operands.get(1).is_some_and(|first| register(first) == register(pair))
            });
            let target = match &*one.mnemonic {
                "s_getpc_b64" | "s_get_pc_i64" => {
                    pc = Some((next, one.operands[0].clone()));
                    return text;
                }
                "s_add_u32" | "s_add_co_u32" if adds_to_pc => {
                    low = Some((pc.take().unwrap().0, one.constant() & 0xffff_ffff));
                    return one.mnemonic.clone();
                }
                "s_addc_u32" | "s_add_co_ci_u32" if let Some((pc, low)) = low.take() => {
                    pc.wrapping_add(one.constant() << 32 | low)
                }
                "s_add_nc_u64" if adds_to_pc => pc.take().unwrap().0.wrapping_add(one.constant()),
                "s_add_pc_i64" => next.wrapping_add(one.constant()),
                name if name.contains("branch") => next.wrapping_add_signed(4 * i64::from(one.constant() as i16)),
                _ => return text,
            };
            let jumps = one.mnemonic.contains("branch") || one.mnemonic == "s_add_pc_i64";
            format!("{} -> {}", one.mnemonic, if jumps { self.name(target) } else { self.pointee(target) })
        })
    }
}

/// One line for each instruction that is no edit, for each descriptor and for each dynamic relocation.
pub fn meaning(bench: &Bench, file: &str) -> Vec<String> {
    let rows = |command: &str| -> Vec<Vec<String>> {
        let text = bench.tool(&format!("{command} {file}"));
        text.lines().map(|line| line.split_whitespace().map(String::from).collect()).collect()
    };
    let sized = rows("llvm-nm-22 -S").into_iter().filter(|row| row.len() == 4);
    let symbols: Vec<_> = sized.map(|row| (hex(&row[0]), hex(&row[1]), row[3].clone())).collect();
    // Functions may change their order.
    let owner = |one: &Instruction| symbols.iter().find(|(start, size, _)| one.address.wrapping_sub(*start) < *size);
    let listing = bench.tool(&format!("llvm-objdump-22 -d {file}"));
    let mut instructions = Vec::from_iter(
        listing.lines().filter_map(Instruction::parse).filter(|one| !one.is_edit() && owner(one).is_some()),
    );
    instructions.sort_by_key(|one| owner(one).map(|symbol| &symbol.2));
    // The padding before a second entry gives way.
    instructions.dedup_by(|later, first| first.mnemonic == "s_branch" && later.mnemonic == "s_nop");
    let mut bytes = HashMap::new();
    for line in bench.tool(&format!("llvm-readelf-22 -x .rodata {file}")).lines().filter(|line| line.starts_with("0x"))
    {
        let digits = line[11..46].replace(' ', "");
        bytes.extend((0..digits.len() / 2).map(|at| (hex(&line[..10]) + at as u64, hex(&digits[2 * at..][..2]) as u8)));
    }
    let mut relocations = HashMap::new();
    for row in
        rows("llvm-readelf-22 -r").iter().filter(|row| row.get(2).is_some_and(|kind| kind.starts_with("R_AMDGPU")))
    {
        let addend = row.get(6).map_or(0, |addend| hex(addend));
        relocations.insert(hex(&row[0]), (row[2].clone(), hex(&row[3]) + addend));
    }
    let sections = rows("llvm-objdump-22 -h").into_iter().filter(|row| row.last().is_some_and(|kind| kind == "TEXT"));
    let code = sections.map(|row| hex(&row[3])..hex(&row[3]) + hex(&row[2])).collect();
    let object = Object { symbols, instructions, code, bytes, relocations };

    let mut data = Vec::new();
    for (address, _, name) in object.symbols.iter().filter(|symbol| symbol.2.ends_with(".kd")) {
        let entry = address
            .wrapping_add(u64::from_le_bytes(std::array::from_fn(|at| object.bytes[&(address + 16 + at as u64)])));
        data.push(format!("{name} -> {}, {} past an aligned address", object.name(entry), entry % 256));
        // The number of arguments that are preloaded.
        if object.word(address + 56) >> 16 & 0x7f != 0 {
            data.push(format!("{name} is also entered at {}", object.name(entry + 256)));
        }
    }
    // A relative vtable. Each run of its entries follows two words, and counts from its own start.
    for (address, size, name) in
        object.symbols.iter().filter(|it| it.2.starts_with("_ZTV") && object.bytes.contains_key(&it.0))
    {
        let mut base = address + 8;
        for at in (base..address + size).step_by(4) {
            match object.word(at) {
                ..=0 => base = at + 4,
                distance => data.push(format!("{name}+{} -> {}", at - address, object.name(base + distance as u64))),
            }
        }
    }
    for (place, (kind, target)) in &object.relocations {
        data.push(format!("{kind} {} -> {}", object.name(*place), object.pointee(*target)));
    }
    data.sort();
    object.code().chain(data).collect()
}

/// The code object `new` is `old` of program.hip with the tests' edits, and all in it reaches what it did.
#[track_caller]
pub fn assert_edited(bench: &Bench, old: &str, new: &str) {
    let listing = bench.tool(&format!("llvm-objdump-22 -d {new}"));
    assert!(listing.contains(INSERTED));
    let before = meaning(bench, old);
    for reached in [
        "-> _ZL6primes+0",
        "-> _ZL3sumi#0",
        "-> counter+0",
        "steps+8 -> _ZL5twicei#0",
        "-> \"hello, wave\"",
        "-> first#",
    ] {
        assert!(before.iter().any(|line| line.contains(reached)), "nothing has `{reached}`: {before:#?}");
    }
    assert_same(&meaning(bench, new), &before, new);
}

#[track_caller]
pub fn assert_same(new: &[String], old: &[String], context: &str) {
    // An address that had no name must stay, whatever has come to lie there.
    let is_same = |new: &str, old: &str| match new.split_once(" @").zip(old.split_once(" @")) {
        Some(((_, new), (name, old))) if name.ends_with(old) => new == old,
        Some(((new, _), (old, _))) => new == old,
        None => new == old,
    };
    assert_eq!(std::iter::zip(new, old).find(|(new, old)| !is_same(new, old)), None, "{context}");
    assert_eq!(new.len(), old.len(), "{context}");
}
