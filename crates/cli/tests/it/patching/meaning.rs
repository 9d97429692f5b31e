//! What a code object means according to LLVM's tools, with every address put as the thing that it reaches.

use std::collections::HashMap;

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
            let text: Vec<u8> = (address..).map(|at| self.bytes[&at]).take_while(|&byte| byte != 0).collect();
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
            format!("{} -> {}", one.mnemonic, self.name(target))
        })
    }
}

/// One line for each instruction that is no edit, for each descriptor and for each dynamic relocation.
fn meaning(bench: &Bench, file: &str) -> Vec<String> {
    let rows = |command: &str| -> Vec<Vec<String>> {
        let text = bench.tool(&format!("{command} {file}"));
        text.lines().map(|line| line.split_whitespace().map(String::from).collect()).collect()
    };
    let sized = rows("llvm-nm-22 -S").into_iter().filter(|row| row.len() == 4);
    let symbols: Vec<_> = sized.map(|row| (hex(&row[0]), hex(&row[1]), row[3].clone())).collect();
    let is_in_function =
        |one: &Instruction| symbols.iter().any(|(start, size, _)| one.address.wrapping_sub(*start) < *size);
    let listing = bench.tool(&format!("llvm-objdump-22 -d {file}"));
    let instructions =
        listing.lines().filter_map(Instruction::parse).filter(|one| !one.is_edit() && is_in_function(one)).collect();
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
    let object = Object { symbols, instructions, bytes, relocations };

    let mut data = Vec::new();
    for (address, _, name) in object.symbols.iter().filter(|symbol| symbol.2.ends_with(".kd")) {
        let entry = address
            .wrapping_add(u64::from_le_bytes(std::array::from_fn(|at| object.bytes[&(address + 16 + at as u64)])));
        data.push(format!("{name} -> {}, {} past an aligned address", object.name(entry), entry % 256));
    }
    for (place, (kind, target)) in &object.relocations {
        data.push(format!("{kind} {} -> {}", object.name(*place), object.name(*target)));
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
    assert_eq!(meaning(bench, new), before);
}
